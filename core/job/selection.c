#include "core/job/selection.h"

bool set_contains(const struct td_set *set, uint64_t value)
{
    for (size_t i = 0; i < set->count; i++)
        if (value >= set->spans[i].first && value <= set->spans[i].last)
            return true;
    return set->count == 0;
}

/* What an item does not say counts against it, unless it is a gap, an error or a heading. */
static bool passes(const struct td_set *set, const struct td_context *context, uint32_t known, uint64_t value,
                   bool lenient)
{
    return !set->count || (context->known & known ? set_contains(set, value) : lenient);
}

bool selection_takes_source(const struct selection *selection, const struct td_context *source)
{
    return passes(&selection->asked.cpus, source, TD_KNOWN_CPU, (uint32_t)source->cpu, true) &&
           passes(&selection->asked.ids, source, TD_KNOWN_ID, source->id, true);
}

bool selection_takes_stream(const struct selection *selection, const struct recording *recording,
                            const struct stream *stream)
{
    const struct td_context *owner = &stream->info.context;
    return (recording->trace.mixes_cpus || selection_takes_source(selection, owner)) &&
           passes(&selection->asked.tids, owner, TD_KNOWN_TID, (uint32_t)owner->tid, true);
}

bool selection_takes_item(const struct selection *selection, const struct td_item *item)
{
    const struct td_selection *asked = &selection->asked;
    const struct td_context *context = item->context;
    uint32_t level = item->kind->level, flags = item->kind->flags;
    if (level & (TD_LEVEL_OVERVIEW | TD_LEVEL_HEADER | TD_LEVEL_BUFFER) || context->known & TD_KNOWN_TIMES)
        return true; /* a sum holds only what the slice took */
    if ((flags & TD_KIND_PADDING && asked->flags & TD_SELECT_NO_PADDING) ||
        (flags & TD_KIND_TIMING && asked->flags & TD_SELECT_NO_TIMING))
        return false;
    bool lenient = level & (TD_LEVEL_GAP | TD_LEVEL_ERROR | TD_LEVEL_RAW);
    return passes(&asked->cpus, context, TD_KNOWN_CPU, (uint32_t)context->cpu, lenient) &&
           passes(&asked->ids, context, TD_KNOWN_ID, context->id, lenient || level == TD_LEVEL_PERF_RECORD) &&
           passes(&asked->pids, context, TD_KNOWN_PID, (uint32_t)context->pid, lenient) &&
           passes(&asked->tids, context, TD_KNOWN_TID, (uint32_t)context->tid, lenient) &&
           passes(&asked->times, context, TD_KNOWN_TIME, context->time, lenient || level == CROSSING_LEVEL);
}
