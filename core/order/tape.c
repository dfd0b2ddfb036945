#include "core/order/tape.h"

#include "base/columns.h"

void graph_memory_release(struct graph_memory *memory)
{
    if (!memory || atomic_fetch_sub(&memory->users, 1) > 1)
        return;
    arena_free(&memory->arena);
    free(memory);
}

struct tape *tape_create(struct tape_pool *pool)
{
    os_lock(&pool->mutex);
    struct tape *tape = pool->count ? pool->spares[--pool->count] : calloc(1, sizeof *tape);
    os_unlock(&pool->mutex);
    if (tape) {
        tape->pool = pool;
        tape->users = 1;
    }
    return tape;
}

static void destroy(struct tape *tape)
{
    free(tape->graphs.items);
    free(tape->spans.items);
    free(tape->entries.items);
    free(tape);
}

void tape_pool_free(struct tape_pool *pool)
{
    while (pool->count)
        destroy(pool->spares[--pool->count]);
    chunk_pool_free(&pool->chunks);
}

static void *trim(void *items, size_t *capacity, size_t count, size_t item_size)
{
    void *smaller =
        *capacity / 8 > count + KIB(1) / item_size ? realloc(items, (count + 1) * item_size) : NULL;
    *capacity = smaller ? count + 1 : *capacity;
    return smaller ? smaller : items;
}

void tape_trim(struct tape *tape)
{
    tape->spans.items =
        trim(tape->spans.items, &tape->spans.capacity, tape->spans.count, sizeof(struct span));
    tape->entries.items =
        trim(tape->entries.items, &tape->entries.capacity, tape->entries.count, sizeof(struct tape_entry));
}

void tape_release(struct tape *tape)
{
    if (!tape || --tape->users)
        return;
    ARRAY_EACH (memory, tape->graphs)
        graph_memory_release(*memory);
    tape->last_page = tape->graphs.count = tape->spans.count = tape->entries.count = 0;
    struct tape_pool *pool = tape->pool;
    tape_memory_free(&tape->copies, &pool->chunks);
    os_lock(&pool->mutex);
    if (pool->count < COUNT_OF(pool->spares))
        pool->spares[pool->count++] = tape;
    else
        destroy(tape);
    os_unlock(&pool->mutex);
}

void tape_settle_times(struct tape *tape, enum span_timing timing, uint64_t key)
{
    for (size_t i = tape->spans.count; i-- && !span_has_time(&tape->spans.items[i]);) {
        struct span *span = &tape->spans.items[i];
        if (span->timing == AWAITS_TIME) {
            span->timing = (uint8_t)timing;
            span->key = key;
        }
    }
}

void tape_replay(struct job *job, const struct tape_range *range)
{
    const struct tape *tape = range->tape;
    const struct tape_entry *entries = tape->entries.items;
    const struct span *span = range->span;
    for (size_t next = range->begin; next < range->end;) {
        if (job->count == BATCH_ITEMS)
            job_flush(job);
        size_t end = min_u64(range->end, next + BATCH_ITEMS - job->count), problem_count = 0;
        struct td_item *item = &job->items[job->count];
        job->count += end - next;
        for (; next < end; next++, item++) {
            span += next == span->end;
            *item = tape_item(span, &entries[next]);
            if (entries[next].count == ENTRY_IS_COPY)
                problem_count += (item->kind->level & PROBLEM_LEVELS) != 0;
        }
        job->problem_count += problem_count;
    }
    enum { ENTRIES_AHEAD = 6, LARGE_COPY = 512 };
    if (range->end + ENTRIES_AHEAD < tape->entries.count && span < ARRAY_LAST(tape->spans) &&
        entries[range->end].count == ENTRY_IS_COPY) {
        tape_prefetch(entries[range->end].fields, LARGE_COPY);
        tape_prefetch(&entries[range->end + ENTRIES_AHEAD], sizeof *entries);
        tape_prefetch(span + 1, sizeof *span);
    }
}
