#include "check/counts.h"

static bool add_count(struct table *table, uint64_t stream, const void *what, uint64_t count)
{
    struct stream_counter *counter =
        table_find_or_add(table, sizeof *counter, (struct table_key){(uintptr_t)what, stream});
    if (counter) {
        counter->what = what;
        counter->count += count;
    }
    return counter;
}

static void add_time(struct stream_counts *counts, uint64_t first, uint64_t last)
{
    counts->first_time = counts->timed ? min_u64(counts->first_time, first) : first;
    counts->last_time = max_u64(counts->last_time, last);
    counts->timed = true;
}

static ALWAYS_INLINE void attribute(struct attribution *attribution, uint32_t known, uint64_t weight)
{
    attribution->all += weight;
    attribution->with_thread += known & TD_KNOWN_TID ? weight : 0;
    attribution->with_process += known & TD_KNOWN_PID ? weight : 0;
    attribution->with_time += known & TD_KNOWN_TIME ? weight : 0;
}

void attribution_add(struct attribution *into, const struct attribution *from)
{
    into->all += from->all;
    into->with_thread += from->with_thread;
    into->with_process += from->with_process;
    into->with_binary += from->with_binary;
    into->with_time += from->with_time;
}

static void count_gap(struct stream_counts *counts, const struct td_item *gap, double scale)
{
    uint64_t cause = gap->values[TD_GAP_CAUSE].number;
    if (cause == TD_GAP_UNSYNCED && td_item_has(gap, TD_GAP_SIZE)) {
        counts->source_bytes += gap->values[TD_GAP_SIZE].number;
        counts->cells.unsynced |= cells_of(gap->offset, gap->values[TD_GAP_SIZE].number, scale);
    } else if (cause != TD_GAP_OTHER_SOURCE) {
        counts->cells.gaps |= cells_of(gap->offset, 0, scale);
    }
}

static void count_error(struct cells *cells, const struct td_item *error, double scale)
{
    uint64_t cause = error->values[TD_ERROR_CAUSE].number;
    if (cause != TD_CAUSE_NO_SYNC)
        cells_add_outcome(cells, error->offset, scale,
                          cause == TD_CAUSE_NO_IMAGE  ? OUTCOME_NO_CODE
                          : cause == TD_CAUSE_DAMAGED ? OUTCOME_DAMAGED
                                                      : OUTCOME_NO_DECODER);
}

static bool count_item(struct check_counts *totals, struct stream_counts *counts, const struct td_item *item,
                       double scale)
{
    uint32_t level = item->kind->level, stream = item->context->stream;
    if (level == TD_LEVEL_PACKET) {
        uint64_t times = td_context_times(item->context);
        counts->packet_count += times;
        attribute(&counts->packets, item->context->known,
                  item->kind->flags & (TD_KIND_PADDING | TD_KIND_SYNC | TD_KIND_TIMING) ? 0 : times);
        counts->source_bytes += item->size;
        counts->has_more_than_padding |= !(item->kind->flags & TD_KIND_PADDING);
        counts->sync_points += item->kind->flags & TD_KIND_SYNC ? times : 0;
        counts->cells.packets |= cells_of(item->offset, item->size, scale);
        return add_count(&totals->packet_kinds, stream, item->kind, times);
    }
    if (level & (TD_LEVEL_SAMPLE | TD_LEVEL_RANGE)) {
        uint64_t weight = level == TD_LEVEL_SAMPLE
                              ? item->values[TD_SAMPLE_WEIGHT].number
                              : item->values[TD_RANGE_COUNT].number * td_context_times(item->context);
        attribute(&counts->operations, item->context->known, weight);
        if (!(item->context->known & TD_KNOWN_TIMES))
            cells_add_outcome(&counts->cells, item->offset, scale, OUTCOME_DECODED);
        if (!td_item_has(item, TD_PLACE_DSO))
            return true;
        counts->operations.with_binary += weight;
        return add_count(&totals->binaries, stream, item->values[TD_PLACE_DSO].image, weight);
    }
    if (level == TD_LEVEL_GAP) {
        count_gap(counts, item, scale);
    } else if (level == TD_LEVEL_ERROR) {
        count_error(&counts->cells, item, scale);
        return !td_item_has(item, TD_ERROR_DSO) ||
               add_count(&totals->binaries, stream, item->values[TD_ERROR_DSO].image, 0);
    }
    return true;
}

bool check_counts_add(struct check_counts *totals, const struct td_batch *batch)
{
    const struct td_context *context = NULL;
    struct counted_source *source = NULL;
    double scale = 0;
    for (const struct td_item *item = batch->items; item < batch->items + batch->count; item++) {
        if (!(item->context->known & TD_KNOWN_STREAM))
            continue;
        if (item->context != context) {
            context = item->context;
            struct table_key key = {context->stream, source_key(context)};
            if (!source || source->key.a != key.a || source->key.b != key.b) {
                source = table_find_or_add(&totals->sources, sizeof *source, key);
                if (!source)
                    return false;
                source->context = *context;
                scale = picture_scale(td_reader_stream(totals->reader, context->stream)->bytes);
            }
            if (context->known & TD_KNOWN_TIME && item->kind->level != TD_LEVEL_GAP)
                add_time(&source->counts, context->time, context->time);
        }
        if (!count_item(totals, &source->counts, item, scale))
            return false;
    }
    return true;
}

void stream_counts_add(struct stream_counts *into, const struct stream_counts *from)
{
    attribution_add(&into->packets, &from->packets);
    attribution_add(&into->operations, &from->operations);
    into->packet_count += from->packet_count;
    into->source_bytes += from->source_bytes;
    into->has_more_than_padding |= from->has_more_than_padding;
    into->sync_points += from->sync_points;
    cells_merge(&into->cells, &from->cells);
    if (from->timed)
        add_time(into, from->first_time, from->last_time);
}

static bool merge_source(struct table *sources, const struct counted_source *theirs)
{
    struct counted_source *ours = table_find_or_add(sources, sizeof *ours, theirs->key);
    if (ours) {
        ours->context = theirs->context;
        stream_counts_add(&ours->counts, &theirs->counts);
    }
    return ours;
}

bool check_counts_merge(struct check_counts *into, const struct check_counts *from)
{
    bool merged = true;
    TABLE_EACH (const struct counted_source, source, from->sources)
        merged &= merge_source(&into->sources, source);
    TABLE_EACH (const struct stream_counter, counter, from->packet_kinds)
        merged &= add_count(&into->packet_kinds, counter->key.b, counter->what, counter->count);
    TABLE_EACH (const struct stream_counter, counter, from->binaries)
        merged &= add_count(&into->binaries, counter->key.b, counter->what, counter->count);
    return merged;
}

void check_counts_free(struct check_counts *totals)
{
    table_free(&totals->sources);
    table_free(&totals->packet_kinds);
    table_free(&totals->binaries);
}
