/* A view of a recording in which every packet has its thread and time. It is for learning something of the
 * threads from the trace itself, so a backend may leave out the packets that only tell of flow. */
#ifndef EXECUTION_CONTEXT_VIEW_H
#define EXECUTION_CONTEXT_VIEW_H

#include "core/job/view.h"

struct context_view {
    struct selection selection; /* it has no levels if the packets cannot be decoded */
    struct view view;
};

/* False when memory runs out. Either way it must be freed. */
bool context_view_init(struct context_view *contexts, const struct recording *recording,
                       struct machine *machine);
void context_view_free(struct context_view *contexts);

#endif
