#include "core/order/tape.h"

void graph_memory_release(struct graph_memory *memory)
{
    if (!memory || atomic_fetch_sub(&memory->users, 1) > 1)
        return;
    arena_free(&memory->arena);
    free(memory);
}

void tape_release(struct tape *tape)
{
    if (!tape || --tape->users)
        return;
    ARRAY_EACH (memory, tape->graphs)
        graph_memory_release(*memory);
    free(tape->graphs.items);
    free(tape->spans.items);
    free(tape->entries.items);
    arena_free(&tape->copies);
    free(tape);
}

void tape_settle_times(struct tape *tape, enum span_timing timing, uint64_t key)
{
    for (size_t i = tape->spans.count; i-- && tape->spans.items[i].timing != TIMED;) {
        struct span *span = &tape->spans.items[i];
        if (span->timing == AWAITS_TIME) {
            span->timing = (uint8_t)timing;
            span->key = key;
        }
    }
}

static ALWAYS_INLINE void replay_entry(struct job *job, struct td_item *item, const struct span *span,
                                       const struct tape_entry *entry)
{
    if (LIKELY(entry->count == ENTRY_IS_LASTING)) {
        const struct lasting_fields *fields = entry->what;
        *item = (struct td_item){fields->kind,    &span->context.context,         lasting_values(fields),
                                 fields->present, span->offset + entry->distance, fields->bytes,
                                 fields->size};
        return;
    }
    *item = *(const struct td_item *)entry->what;
    item->context = &span->context.context;
    job->problem_count += (item->kind->level & (TD_LEVEL_GAP | TD_LEVEL_ERROR)) != 0;
}

void tape_replay(struct job *job, const struct item_run *run)
{
    const struct tape_entry *entries = run->tape->entries.items;
    const struct span *span = run->span;
    for (size_t next = run->begin; next < run->end; span += next == span->end) {
        if (job->count == BATCH_ITEMS)
            job_flush(job);
        size_t end = min_u64(min_u64(span->end, run->end), next + BATCH_ITEMS - job->count);
        struct td_item *item = &job->items[job->count];
        job->count += end - next;
        while (next < end)
            replay_entry(job, item++, span, &entries[next++]);
    }
}
