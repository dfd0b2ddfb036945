#include "core/execution/context_view.h"

#include "core/job/selection_setup.h"
#include "core/model/backend.h"

bool context_view_init(struct context_view *contexts, const struct recording *recording,
                       struct machine *machine)
{
    struct selection *selection = &contexts->selection;
    struct td_selection asked = {.size = sizeof asked, .levels = TD_LEVEL_PACKET};
    contexts->view = (struct view){.recording = recording, .selection = selection, .machine = machine};
    enum td_status status = selection_init(selection, recording, &asked, NULL);
    selection->levels = status == TD_OK ? selection->levels : 0;
    selection->slices_by_context = selection->attributes_packets = selection->wants_only_contexts = true;
    return status != TD_NO_MEMORY && (!recording->backend->create_shared ||
                                      (contexts->view.backend_shared = recording->backend->create_shared()));
}

void context_view_free(struct context_view *contexts)
{
    if (contexts->view.backend_shared)
        contexts->view.recording->backend->free_shared(contexts->view.backend_shared);
    selection_free(&contexts->selection);
}
