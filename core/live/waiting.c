/* Bounds the memory of AUX records that wait for a buffer which never comes. Nothing is done until there are
 * very many, so that an ordinary recording keeps every one. */
#include "core/live/state.h"
#include "core/stream/join.h"
#include "core/stream/repair.h"

/* Of all streams together. */
enum {
    MAX_WAITING_RECORDS = 128 * 1024, /* beyond this, those that can be spared are merged or dropped */
    MAX_COPIED_RECORDS = 2 << 20,     /* beyond this, a copy for each portion would cost too much */
};

/* A stream's newest records are kept, to show whether those that come next are damaged. */
enum { SPARED_RECORDS = 8 };

/* In each round, perf writes a ring's records and then its trace. So the records before this file offset will
 * get no buffer. Of a writer that marks no rounds, the same must be supposed of every record. */
static uint64_t end_of_finished_rounds(const struct live *live)
{
    return live->scan.round_end ? live->scan.round_end : live->scanned;
}

/* How many of a stream's records have their place in the portion's trace. */
static size_t count_placed(const struct recording *portion, const struct stream *collected)
{
    return collected->buffers.count && !stream_has_snapshots(portion, collected)
               ? portion->streams.items[collected->info.context.stream].aux_records.count
               : 0;
}

/* Makes one record of those from `first` to `end`. */
static void merge_records(struct stream *stream, size_t first, size_t end)
{
    struct aux_record *records = stream->aux_records.items, *merged = &records[end - 1];
    merged->size = merged->end - min_u64(aux_record_begin(&records[first]), aux_record_begin(merged));
    for (size_t i = first; i < end; i++)
        merged->flags |= records[i].flags;
    memmove(records + first, merged, (stream->aux_records.count - (end - 1)) * sizeof *records);
    stream->aux_records.count -= end - 1 - first;
}

/* Records without a buffer give only gaps, all at one offset, and errors if they are damaged. The errors are
 * found here, and the merged record gives the gaps. */
static void merge_abandoned_records(struct live *live, const struct recording *portion, struct stream *stream)
{
    size_t first = count_placed(portion, stream);
    size_t end = stream->aux_records.count - min_u64(stream->aux_records.count, SPARED_RECORDS);
    while (end && stream->aux_records.items[end - 1].file_offset >= end_of_finished_rounds(live))
        end--;
    if (end <= first + 2)
        return;
    struct live_stream *state = state_of(live, stream);
    size_t unjudged = first + (stream->aux_records.items[first].file_offset == state->first_waiting_record);
    state->first_waiting_record = stream->aux_records.items[first].file_offset;
    repair_waiting_records(&live->backlog, stream, unjudged, end);
    /* The first stays as it is, to be compared with the last that has a buffer. */
    merge_records(stream, first + 1, end);
}

/* A snapshot holds one lap of its ring at most, so before the first, only the records of the newest laps
 * matter. A lap starts at offset 0. Offsets that count bytes show no laps, and then all records stay. */
static void drop_overwritten_records(const struct live *live, struct stream *stream)
{
    if (live->wants_trace && stream->buffers.count)
        return;
    size_t dropped = stream->aux_records.count;
    for (unsigned spared = 0; dropped && spared < SPARED_RECORDS;) {
        const struct aux_record *record = &stream->aux_records.items[--dropped];
        spared += !live->wants_trace || (record->size && !aux_record_begin(record));
    }
    if (dropped)
        DROP_FIRST(stream->aux_records, dropped);
}

void limit_waiting_records(struct live *live, const struct recording *portion)
{
    struct recording *backlog = &live->backlog;
    size_t count = live->scan.collector.strays.count;
    ARRAY_EACH (stream, backlog->streams)
        count += stream->aux_records.count - count_placed(portion, stream);
    if (count <= MAX_WAITING_RECORDS)
        return;
    if (count > MAX_COPIED_RECORDS)
        live_wait_for_end(live);
    collect_place_strays(&live->scan.collector, end_of_finished_rounds(live));
    intake_note_additions(live);
    ARRAY_EACH (stream, backlog->streams)
        if (stream_has_snapshots(portion, stream))
            drop_overwritten_records(live, stream);
        else
            merge_abandoned_records(live, portion, stream);
}
