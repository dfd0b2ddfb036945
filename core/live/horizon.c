/* Where a portion stops.
 *
 * Output keeps to file order, so a buffer that cannot be shown to its end holds back all that came after it.
 * That lasts only so long. Then the buffer is passed over, and the rest of it comes when it is settled. */
#include "core/live/state.h"
#include "core/stream/join.h"
#include "core/stream/joiner.h"
#include "core/stream/runs.h"

/* Each portion decodes some of a stream again. Trace with no sync point would make that quadratic. */
enum { MAX_REPEATED_BYTES = 32 << 20 };

bool live_can_give(const struct selection *selection)
{
    const uint32_t local_levels = TD_LEVEL_PERF_RECORD | TD_LEVEL_RAW | TD_LEVEL_PACKET | TD_LEVEL_HEADER |
                                  TD_LEVEL_BUFFER | TD_LEVEL_GAP | TD_LEVEL_ERROR;
    const struct td_selection *asked = &selection->asked;
    return !(asked->levels & ~local_levels) && !asked->tail && !asked->offsets.count &&
           !(asked->flags & TD_SELECT_TIME_ORDER) &&
           !(asked->levels & TD_LEVEL_PACKET && selection->slices_by_context);
}

bool live_has_begun(const struct live *live)
{
    return live->has_begun;
}

/* Whether a stream's AUX offsets jump where later records can still change how that is read: what is
 * padding, how much is missing, and whether it is damage. After offsets start again, they always can. */
static bool has_open_jump(const struct stream *stream)
{
    uint64_t described_end = 0;
    ARRAY_EACH (record, stream->aux_records)
        described_end = max_u64(described_end, record->stream_end);
    const struct buffer *first = stream->buffers.items;
    if (!first->offset && first->aux_offset && described_end < stream_end(first))
        return true;
    for (const struct buffer *buffer = first + 1; buffer <= last_buffer(stream); buffer++) {
        bool is_unnumbered = !buffer->aux_offset && !buffer[-1].aux_offset && !stream->info.announced_bytes;
        if (buffer->aux_offset != aux_end(buffer - 1) && !is_unnumbered &&
            (offsets_restart(buffer - 1, buffer) || described_end < stream_end(buffer)))
            return true;
    }
    return stream->has_conflict;
}

bool live_defers_portion(struct live *live, const struct recording *portion)
{
    bool has_new_doubt = false, has_jump = false;
    ARRAY_EACH (stream, portion->streams) {
        has_new_doubt |= stream->doubt_offset && stream->doubt_offset >= live->old_doubts_end;
        has_jump |= stream->is_growing && stream->buffers.count && !stream_has_snapshots(portion, stream) &&
                    has_open_jump(stream);
    }
    if (!live->is_deferring)
        live->deferred_since = live->now;
    if (has_jump && has_waited(live, live->deferred_since, UNTIMED_PATIENCE))
        live_wait_for_end(live);
    live->is_deferring =
        has_jump || (has_new_doubt && !has_waited(live, live->deferred_since, LONG_PATIENCE));
    if (has_new_doubt && !live->is_deferring)
        live->old_doubts_end = live->scanned;
    live->holds_back |= live->is_deferring;
    return live->is_deferring;
}

/* Finds the marks that have come to light behind what has been shown. Both lists of marks are sorted. */
static void find_late_marks(struct live *live, const struct stream *stream)
{
    const struct live_stream *state = state_of(live, stream);
    uint64_t done = plan_of(live, stream)->progress.done;
    size_t shown = 0;
    ARRAY_EACH (mark, stream->marks) {
        if (!done || mark->offset > done)
            break;
        while (shown < state->shown_marks.count && compare_marks(&state->shown_marks.items[shown], mark) < 0)
            shown++;
        if (shown < state->shown_marks.count && compare_marks(&state->shown_marks.items[shown], mark) == 0)
            shown++;
        else
            recording_allocated(&live->backlog,
                                ARRAY_PUSH(live->resumption.late_marks, (struct late_mark){stream, *mark}));
    }
}

static void resume_streams(struct live *live, struct recording *portion, const struct selection *selection)
{
    live->resumption.late_marks.count = 0;
    ARRAY_EACH (stream, portion->streams) {
        struct live_stream *state = state_of(live, stream);
        struct planned_stream *plan = plan_of(live, stream);
        state->is_selected = live->wants_trace && selection_takes_stream(selection, portion, stream);
        plan->end = portion->perf.is_growing ? plan->progress.done : stream->info.bytes;
        plan->next_buffer = stream->buffers.count;
        if (stream->runs.count)
            stream->runs.items->begin = stream->first_run_begin;
        if (stream->runs.count && state->is_selected)
            find_late_marks(live, stream);
    }
    ARRAY_EACH (arrival, portion->arrivals)
        live->resumption.streams.items[arrival->stream].next_buffer--;
}

/* Sets how far the buffer is shown. False if what follows it must wait. */
static bool pass_buffer(struct live *live, const struct recording *portion, struct stream *stream,
                        const struct buffer *buffer, struct age arrival)
{
    const struct live_stream *state = state_of(live, stream);
    bool is_last = buffer == last_buffer(stream);
    bool is_overdue = has_waited(live, arrival, LONG_PATIENCE);
    /* How snapshots are joined depends on all of them: on the largest, and on the ring that they imply. */
    if (stream_has_snapshots(portion, stream) ||
        (is_overdue && stream->info.bytes - state->settled_end > MAX_REPEATED_BYTES)) {
        live_wait_for_end(live);
        return false;
    }
    /* Only the AUX records of such a stream tell where decoding starts afresh, and what is padding. */
    if (driver_of(portion, stream)->restarts_each_record &&
        (state->described_end < stream_end(buffer) || (stream->awaited && is_last))) {
        arrival.bytes = min_u64(arrival.bytes + buffer->size, live->now.bytes);
        if (has_waited(live, arrival, UNTIMED_PATIENCE))
            live_wait_for_end(live);
        return false;
    }
    uint64_t limit = is_overdue ? state->settled_end : min_u64(state->settled_end, state->described_end);
    if (limit == stream->info.bytes && is_last && !has_waited(live, arrival, SHORT_PATIENCE))
        return false;
    struct planned_stream *plan = plan_of(live, stream);
    plan->end = max_u64(plan->end, min_u64(limit, stream_end(buffer)));
    return is_overdue || plan->end >= stream_end(buffer);
}

/* The arrival at which the portion stops, or NULL if all can be shown. */
static const struct arrival *find_horizon(struct live *live, struct recording *portion)
{
    const struct arrival *horizon = NULL;
    size_t passed = 0;
    while (!horizon && passed < portion->arrivals.count) {
        const struct arrival *arrival = &portion->arrivals.items[passed];
        struct stream *stream = &portion->streams.items[arrival->stream];
        const struct buffer *buffer = &stream->buffers.items[plan_of(live, stream)->next_buffer++];
        if (state_of(live, stream)->is_selected &&
            !pass_buffer(live, portion, stream, buffer, live->arrival_ages.items[passed]))
            horizon = arrival;
        passed++;
    }
    portion->arrivals.count = passed;
    ARRAY_EACH (arrival, portion->arrivals)
        live->resumption.streams.items[arrival->stream].next_buffer--;
    ARRAY_EACH (stream, portion->streams)
        stream->unsettled = stream->info.bytes - min_u64(plan_of(live, stream)->end, stream->info.bytes);
    return horizon;
}

static bool is_new_note(struct live *live, const struct note *note)
{
    struct table_key key = table_key_of(note->message, strlen(note->message));
    key.a += note->file_offset;
    return !table_find(&live->shown_messages, sizeof key, key) &&
           recording_allocated(&live->backlog, table_add(&live->shown_messages, sizeof key, key));
}

/* The portion's notes are the scan's that have not been shown, and then those of its own opening. */
static void choose_notes(struct live *live, struct recording *portion, size_t whole_sections)
{
    size_t scanned = live->backlog.notes.count - live->shown_notes, kept = 0;
    for (size_t i = 0; i < portion->notes.count; i++) {
        struct note note = portion->notes.items[i];
        if (note.sections_before > whole_sections || (!is_new_note(live, &note) && i >= scanned))
            continue;
        portion->notes.items[kept++] = note;
        live->shown_notes += i < scanned;
    }
    portion->notes.count = kept;
}

/* Every portion has a preface, so what an earlier one has shown is taken out of it. */
static void choose_preface(struct live *live, struct selection *selection, struct view *view)
{
    static const struct header no_header;
    if (live->header_state != HEADER_UNSHOWN)
        view->header = &no_header;
    else if (view->header->lines.count)
        live->header_state = HEADER_IN_PORTION;
    const struct recording *portion = view->recording;
    bool may_be_early = portion->perf.is_growing && !portion->has_aux_info && !live->scan.is_past_header;
    if (selection->refusal.message && (may_be_early || !is_new_note(live, &selection->refusal)))
        selection->refusal.message = NULL;
}

enum td_status live_plan_portion(struct live *live, struct recording *portion, struct selection *selection,
                                 struct view *view, struct td_error *error)
{
    live->has_begun = true;
    live->wants_trace = selection->levels & TRACE_LEVELS;
    resume_streams(live, portion, selection);
    const struct arrival *horizon = NULL;
    if (portion->perf.is_growing) {
        settle_streams(live, view);
        horizon = find_horizon(live, portion);
    }
    live->holds_back = horizon;
    if (horizon) {
        struct section *last = &portion->perf.sections.items[horizon->section];
        last->end = max_u64(last->begin, horizon->record_end);
        portion->perf.sections.count = horizon->section + 1;
    }
    choose_notes(live, portion, horizon ? horizon->section : SIZE_MAX);
    choose_preface(live, selection, view);
    live->resumption.sequence = live->resumption.task_count;
    view->resumption = &live->resumption;
    return error_copy(error, &live->backlog.failure);
}
