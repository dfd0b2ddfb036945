#include "core/stream/runs.h"

enum { READ_AHEAD = 8192 };

static int compare_borders(const void *a, const void *b)
{
    return compare_u64(((const struct border *)a)->offset, ((const struct border *)b)->offset);
}

int compare_marks(const void *left, const void *right)
{
    const struct mark *a = left, *b = right;
    int order = compare_u64(a->offset, b->offset);
    order = order ? order : compare_u64(a->time, b->time);
    order = order ? order : compare_u64(a->cause, b->cause);
    return order ? order : compare_u64(a->record_offset, b->record_offset);
}

/* Takes all the borders at one offset off the front of `*next`. */
static struct border merge_borders(const struct border **next, const struct border *end)
{
    struct border merged = {.offset = (*next)->offset};
    for (const struct border *border = *next; border < end && border->offset == merged.offset;
         border = ++*next) {
        merged.record = border->record ? border->record : merged.record;
        merged.time = max_u64(merged.time, border->time);
        merged.is_at_loss |= border->is_at_loss;
        merged.is_snapshot_start |= border->is_snapshot_start;
        merged.is_record_start |= border->is_record_start;
        merged.ends_filler |= border->ends_filler;
    }
    return merged;
}

/* Runs can be short and many, so one read serves for several. */
static uint64_t skip_bytes(const struct joiner *joiner, uint64_t at, uint64_t end, uint8_t value)
{
    struct stream_reader *reader = joiner->reader;
    const struct stream *stream = joiner->stream;
    while (at < end) {
        size_t size = stream_reader_holds(reader, stream, at, 1)
                          ? reader->offset + reader->size - at
                          : min_u64(READ_AHEAD, stream->info.bytes - at);
        const uint8_t *bytes = stream_read(reader, stream, at, size);
        size_t same = 0;
        while (bytes && same < min_u64(size, end - at) && bytes[same] == value)
            same++;
        at += same;
        if (same < size)
            break;
    }
    return at;
}

/* Where the driver's padding at the start of a run ends. The recorder's may follow it, unrecognised. */
static uint64_t end_of_padding(const struct joiner *joiner, const struct run *run)
{
    const struct aux_driver *driver =
        run->described ? backend_aux_driver(joiner->recording->backend, run->aux_flags) : joiner->driver;
    uint64_t at = driver->pads ? skip_bytes(joiner, run->begin, run->end, driver->pad_byte) : run->begin;
    bool only_zeros_follow = at > run->begin && !run->described && run->end - at <= MAX_PADDING &&
                             skip_bytes(joiner, at, run->end, 0) == run->end;
    return only_zeros_follow ? run->end : at;
}

static void add_run(struct joiner *joiner, struct run run)
{
    uint64_t trace_begin = run.is_filler ? run.begin : end_of_padding(joiner, &run);
    struct run padding = run;
    padding.end = run.begin = trace_begin;
    padding.is_filler = true;
    if (padding.begin < padding.end)
        recording_allocated(joiner->recording, ARRAY_PUSH(joiner->stream->runs, padding));
    if (run.begin < run.end)
        recording_allocated(joiner->recording, ARRAY_PUSH(joiner->stream->runs, run));
}

void make_runs(struct joiner *joiner)
{
    ARRAY_SORT(joiner->stream->marks, compare_marks);
    ARRAY_SORT(joiner->borders, compare_borders);
    const struct border *next = joiner->borders.items;
    struct border start = {.offset = joiner->stream->buffers.items->offset};
    while (next && next < joiner->borders.items + joiner->borders.count) {
        struct border end = merge_borders(&next, joiner->borders.items + joiner->borders.count);
        const struct aux_record *record = end.record;
        add_run(joiner, (struct run){.begin = start.offset,
                                     .end = end.offset,
                                     .time = record     ? record->time
                                             : end.time ? end.time
                                                        : NO_TIME,
                                     .aux_flags = record ? record->flags : 0,
                                     .described = record != NULL,
                                     .ends_in_loss = end.is_at_loss,
                                     .starts_anywhere = start.is_snapshot_start && !start.is_record_start,
                                     .is_filler = end.ends_filler});
        start = end;
    }
}
