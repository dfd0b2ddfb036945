/* A portion shares the backlog's inputs and texts, and has its own copy of all that opening changes. */
#include "core/live/state.h"
#include "core/perf/container.h"
#include "core/stream/joiner.h"

/* Gives `copy` its own items, from the index `first` on. */
#define COPY_ARRAY(recording, copy, original, first)                                                         \
    do {                                                                                                     \
        size_t wanted = (original).count - (first);                                                          \
        memset(&(copy), 0, sizeof(copy));                                                                    \
        recording_allocated(recording, !wanted || ARRAY_APPEND(copy, (original).items + (first), wanted));   \
    } while (0)

/* Bits that no kernel sets show that damage has reached the flags, so a loss that they report is no reason to
 * skip trace. Such a record takes only the trace format, from a sound one. */
static uint32_t credible_flags(const struct aux_record *damaged, const struct aux_record *sound)
{
    const uint32_t format = UINT32_C(0xff) << AUX_FORMAT_SHIFT;
    const uint32_t known = format | AUX_TRUNCATED | AUX_OVERWRITE | AUX_PARTIAL | AUX_COLLISION;
    return damaged->flags & ~known ? sound->flags & format : damaged->flags;
}

/* A record that reaches past every buffer, though a later one does not, is damaged. Joining would put all
 * that follow it at the stream's end, which is another place in each portion. So it keeps only its flags. */
static void empty_outlying_records(struct stream *stream)
{
    uint64_t reach = 0;
    ARRAY_EACH (buffer, stream->buffers)
        reach = max_u64(reach, aux_end(buffer));
    const struct aux_record *later = NULL;
    for (size_t i = stream->aux_records.count; i-- > 0;) {
        struct aux_record *record = &stream->aux_records.items[i];
        if (record->end <= reach && record->buffers_before < stream->buffers.count) {
            later = record;
        } else if (later) {
            record->end = aux_record_begin(later);
            record->size = 0;
            record->flags = credible_flags(record, later);
        }
    }
}

/* An AUX record mostly comes ahead of its bytes, and has no place in the stream until they are there too. */
static void leave_out_early_records(struct stream *stream)
{
    const struct buffer *last = ARRAY_LAST(stream->buffers);
    const struct aux_record *records = stream->aux_records.items;
    size_t *count = &stream->aux_records.count;
    for (size_t i = 1; last && i < *count; i++)
        if (records[i].buffers_before == stream->buffers.count && records[i].size && records[i - 1].size &&
            aux_record_begin(&records[i]) <= aux_record_begin(&records[i - 1]))
            *count = i; /* the offsets start again */
    while (last && *count && records[*count - 1].end > aux_end(last))
        --*count;
}

void live_read_portion(struct live *live, struct recording *portion)
{
    intake_gather(live);
    const struct recording *backlog = &live->backlog;
    *portion = *backlog;
    portion->arena = (struct arena){0};
    COPY_ARRAY(portion, portion->notes, backlog->notes, live->shown_notes);
    COPY_ARRAY(portion, portion->perf.events, backlog->perf.events, 0);
    COPY_ARRAY(portion, portion->perf.sections, backlog->perf.sections, 0);
    COPY_ARRAY(portion, portion->arrivals, backlog->arrivals, 0);
    COPY_ARRAY(portion, portion->streams, backlog->streams, 0);
    ARRAY_EACH (stream, portion->streams) {
        struct stream *collected = &backlog->streams.items[stream->info.context.stream];
        if (backlog->perf.is_growing && !live->waits_for_end && !(stream->aux_flags & AUX_OVERWRITE))
            empty_outlying_records(collected);
        COPY_ARRAY(portion, stream->buffers, collected->buffers, 0);
        COPY_ARRAY(portion, stream->aux_records, collected->aux_records, 0);
        stream->is_growing = backlog->perf.is_growing;
        stream->awaited = stream_cut_to_input(stream, backlog->inputs.items);
        if (stream->is_growing)
            leave_out_early_records(stream);
    }
    perf_combine_facts(portion);
}

void live_free_portion(struct live *live, struct recording *portion, struct header *header)
{
    if (live->header_state == HEADER_IN_PORTION) {
        live->header_state = HEADER_KEPT;
        live->header_arenas[0] = header->arena;
        live->header_arenas[1] = portion->arena;
        header->arena = portion->arena = (struct arena){0};
    }
    /* These are the backlog's. */
    memset(&portion->inputs, 0, sizeof portion->inputs);
    portion->perf.hardware_ids.items = NULL;
    portion->settings.overrides.items = NULL;
    portion->perf.event_of_id = (struct table){0};
    recording_free(portion);
    *portion = (struct recording){0};
}
