#include "core/job/selection_setup.h"

#include "core/job/refusals.h"
#include "core/job/where_setup.h"
#include "core/model/backend.h"
#include "core/model/error.h"

static bool keep_sets(struct selection *selection)
{
    struct td_selection *asked = &selection->asked;
    struct td_set *const sets[] = {&asked->cpus, &asked->pids,  &asked->tids,
                                   &asked->ids,  &asked->times, &asked->offsets};
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        sets[i]->spans = (const void *)arena_copy(&selection->arena, sets[i]->spans,
                                                  sets[i]->count * sizeof *sets[i]->spans);
        if (!sets[i]->spans)
            return false;
    }
    return true;
}

enum td_status selection_init(struct selection *selection, const struct recording *recording,
                              const struct td_selection *given, struct td_error *error)
{
    *selection = (struct selection){0};
    struct td_selection *asked = &selection->asked;
    if (!copy_sized(asked, sizeof *asked, given))
        return error_set(error, TD_BAD_CALL,
                         "the selection's size is unset, or it is newer than the library");
    const struct backend *named = asked->format ? backend_named(asked->format) : NULL;
    if (asked->format && !named)
        return error_set(error, TD_BAD_CALL, "there is no trace format '%s'", asked->format);
    asked->format = named ? named->name : NULL;
    const char *under = asked->under;
    if (!keep_sets(selection) || (under && !(asked->under = arena_string(&selection->arena, under))))
        return error_set(error, TD_NO_MEMORY, OUT_OF_MEMORY);
    selection->levels = asked->levels;
    selection->bytes = asked->offsets.count ? *asked->offsets.spans : (struct td_span){0, UINT64_MAX};

    if (apply_refusals(selection, recording, error) != TD_OK)
        return TD_BAD_CALL;

    selection->is_in_time_order =
        selection->levels & (asked->flags & TD_SELECT_TIME_ORDER ? DECODED_LEVELS : STACK_LEVELS);
    bool by_context = asked->pids.count || asked->tids.count || asked->times.count;
    selection->slices_by_context = by_context || selection->is_in_time_order;
    selection->slices_by_time = asked->times.count;
    enum td_status status = where_init(selection, recording, error);
    if (status != TD_OK)
        return status;
    selection->decodes =
        selection->levels & DECODED_LEVELS ||
        (selection->levels & TD_LEVEL_RAW && recording->backend->emits_raw && !recording->trace.undecodable);
    selection->attributes_packets = selection->levels & PLACED_LEVELS ||
                                    (selection->slices_by_context && selection->levels & DECODED_LEVELS);
    selection->filters_items = by_context || asked->cpus.count || asked->ids.count ||
                               asked->flags & (TD_SELECT_NO_PADDING | TD_SELECT_NO_TIMING);
    return TD_OK;
}

void selection_free(struct selection *selection)
{
    where_free(selection->where);
    arena_free(&selection->arena);
    *selection = (struct selection){0};
}
