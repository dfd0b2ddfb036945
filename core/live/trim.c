/* Dropping from the backlog what has been shown. Each stream keeps the buffers from its last cut on, with
 * their AUX records, so that the next portion joins and decodes them just as this one did. */
#include "core/live/state.h"
#include "core/model/spool.h"
#include "core/stream/join.h"
#include "core/stream/joiner.h"

/* The section in which the portion stopped stays, since the scan may add to it. Returns how many went. */
static size_t trim_records(struct live *live, const struct recording *portion)
{
    struct recording *backlog = &live->backlog;
    const struct section *last = ARRAY_LAST(portion->perf.sections);
    if (!last)
        return 0;
    size_t dropped = portion->perf.sections.count - 1;
    DROP_FIRST(backlog->perf.sections, dropped);
    backlog->perf.sections.items->begin = last->end;
    for (size_t i = live->shown_notes; i < backlog->notes.count; i++)
        backlog->notes.items[i].sections_before -= dropped;
    return dropped;
}

/* Going backwards pairs each arrival with its buffer. */
static void trim_arrivals(struct live *live, const struct recording *portion, size_t dropped_sections)
{
    struct recording *backlog = &live->backlog;
    ARRAY_EACH (stream, portion->streams)
        plan_of(live, stream)->next_buffer = stream->buffers.count;
    size_t first_kept = backlog->arrivals.count;
    for (size_t i = backlog->arrivals.count; i-- > 0;) {
        struct arrival arrival = backlog->arrivals.items[i];
        const struct stream *stream = &portion->streams.items[arrival.stream];
        struct planned_stream *plan = plan_of(live, stream);
        if (plan->progress.done >= stream_end(&stream->buffers.items[--plan->next_buffer]))
            continue;
        if (arrival.section < dropped_sections)
            arrival = (struct arrival){.stream = arrival.stream};
        else
            arrival.section -= (uint32_t)dropped_sections;
        backlog->arrivals.items[--first_kept] = arrival;
        live->arrival_ages.items[first_kept] = live->arrival_ages.items[i];
    }
    if (first_kept) {
        DROP_FIRST(backlog->arrivals, first_kept);
        DROP_FIRST(live->arrival_ages, first_kept);
    }
}

/* At least one byte that has been shown stays, so that nothing new lies at the start of what is left. */
static uint64_t first_needed_offset(const struct live *live, const struct recording *portion,
                                    const struct stream *stream)
{
    const struct stream_progress *progress = &plan_of(live, stream)->progress;
    if (!progress->done)
        return 0;
    uint64_t last_shown = min_u64(progress->done, stream->info.bytes) - 1;
    if (!state_of(live, stream)->is_selected)
        return last_shown;
    if (!driver_of(portion, stream)->restarts_each_record)
        return min_u64(progress->start, last_shown);
    /* Such a trace keeps state from the start of its run. */
    const struct run *run = stream_run_at(stream, last_shown);
    return run->described && run->end == progress->done ? last_shown : run->begin;
}

static void trim_aux_records(struct stream *collected, const struct stream *joined, uint64_t offset,
                             size_t dropped_buffers)
{
    size_t kept = 0;
    for (size_t i = 0; i < collected->aux_records.count; i++) {
        struct aux_record record = collected->aux_records.items[i];
        record.buffers_before -= (uint32_t)min_u64(record.buffers_before, dropped_buffers);
        if (i >= joined->aux_records.count || joined->aux_records.items[i].stream_end > offset)
            collected->aux_records.items[kept++] = record;
    }
    collected->aux_records.count = kept;
}

/* The neighbours that showed a record or buffer to be damaged may be dropped, so the repair is kept. */
static void keep_repairs(struct stream *collected, const struct stream *joined)
{
    array_fill(collected->aux_records.items, joined->aux_records.items, joined->aux_records.count,
               sizeof *joined->aux_records.items);
    for (size_t i = 0; i < joined->buffers.count; i++)
        collected->buffers.items[i].aux_offset = joined->buffers.items[i].aux_offset;
}

static void remember_marks(struct live *live, const struct stream *stream)
{
    struct live_stream *state = state_of(live, stream);
    uint64_t done = plan_of(live, stream)->progress.done;
    state->shown_marks.count = 0;
    ARRAY_EACH (mark, stream->marks)
        if (done && mark->offset <= done)
            recording_allocated(&live->backlog, ARRAY_PUSH(state->shown_marks, *mark));
}

static void remember_buffers(struct live *live, struct stream *collected, const struct stream *joined,
                             const struct buffer *first_kept)
{
    struct live_stream *state = state_of(live, joined);
    for (const struct buffer *buffer = joined->buffers.items; buffer < first_kept; buffer++) {
        struct buffer *last = ARRAY_LAST(state->dropped_buffers);
        if (offsets_restart(buffer, buffer + 1))
            state->dropped_buffers.count = 0;
        else if (last && buffer->aux_offset == aux_end(last))
            last->size += buffer->size;
        else
            recording_allocated(&live->backlog, ARRAY_PUSH(state->dropped_buffers, *buffer));
    }
    collected->dropped = state->dropped_buffers.items;
    collected->dropped_count = state->dropped_buffers.count;
}

static void trim_stream(struct live *live, const struct recording *portion, const struct stream *stream)
{
    struct stream *collected = &live->backlog.streams.items[stream->info.context.stream];
    uint64_t offset = max_u64(first_needed_offset(live, portion, stream), stream->buffers.items->offset);
    const struct buffer *first = offset ? stream_buffer_at(stream, offset) : stream->buffers.items;
    size_t dropped = (size_t)(first - stream->buffers.items);
    if (first->offset)
        trim_aux_records(collected, stream, first->offset, dropped);
    DROP_FIRST(collected->buffers, dropped);
    collected->buffers.items->offset = first->offset;
    collected->info.buffer_count += dropped;
    collected->first_run_begin = stream_run_at(stream, first->offset)->begin;
    remember_marks(live, stream);
    if (state_of(live, stream)->is_selected)
        remember_buffers(live, collected, stream, first);

    /* Joining reads the end of each buffer. To find a driver's padding or an overlap, it reads any part. */
    bool needs_whole = driver_of(portion, stream)->pads || stream_has_snapshots(portion, stream);
    uint64_t skipped =
        needs_whole ? 0 : offset - first->offset - min_u64(offset - first->offset, MAX_PADDING);
    ARRAY_EACH (buffer, collected->buffers) {
        spool_keep(portion->inputs.items[buffer->input].spool, buffer->position + skipped,
                   buffer->position + buffer->size);
        skipped = 0;
    }
}

static void keep_from(const struct input *input, uint64_t offset)
{
    if (input)
        spool_keep(input->spool, offset, input->size);
}

/* Records are read with a look ahead, so all that follows the first one of an input stays. */
static void keep_records(const struct live *live)
{
    const struct recording *backlog = &live->backlog;
    keep_from(backlog->inputs.items, live->scanned);
    keep_from(live->scan.records.output, live->scan.unpacked_scanned);
    keep_from(live->scan.joined, live->scan.joined_scanned);
    uint64_t kept_inputs = 0; /* a pipe has four at most */
    ARRAY_EACH (section, backlog->perf.sections)
        if (section->begin < section->end && !(kept_inputs & BIT(section->input))) {
            keep_from(&backlog->inputs.items[section->input], section->begin);
            kept_inputs |= BIT(section->input);
        }
}

void live_finish_portion(struct live *live, const struct recording *portion)
{
    ARRAY_EACH (stream, portion->streams)
        if (!state_of(live, stream)->is_selected)
            plan_of(live, stream)->progress =
                (struct stream_progress){stream->info.bytes, stream->info.bytes, !stream->info.bytes};
    trim_arrivals(live, portion, trim_records(live, portion));
    ARRAY_EACH (stream, portion->streams)
        if (stream->runs.count && !stream_has_snapshots(portion, stream))
            keep_repairs(&live->backlog.streams.items[stream->info.context.stream], stream);
    limit_waiting_records(live, portion);
    ARRAY_EACH (stream, portion->streams)
        if (stream->runs.count)
            trim_stream(live, portion, stream);
    keep_records(live);
    ARRAY_EACH (input, live->backlog.inputs)
        spool_sweep(input->spool);
}
