#include "core/scheduler/planner.h"

#include "core/scheduler/time_search.h"

bool planner_init(struct planner *planner, const struct view *view)
{
    const struct recording *recording = view->recording;
    *planner = (struct planner){
        *view, .streams = view->resumption ? view->resumption->streams.items
                                           : calloc(recording->streams.count + 1, sizeof *planner->streams)};
    cutter_init(&planner->cutter, &planner->view);
    if (recording->backend->create_shared &&
        !(planner->view.backend_shared = recording->backend->create_shared()))
        return false;
    if (view->selection->levels & STACK_LEVELS &&
        !(planner->view.scopes = scopes_create(view->selection->asked.flags, view->selection->asked.under)))
        return false;
    if (view->selection->levels & TRACE_LEVELS)
        ARRAY_EACH (stream, recording->streams)
            if (planner->streams && selection_takes_stream(view->selection, recording, stream))
                planner->total_weight +=
                    stream->info.bytes - planner->streams[stream->info.context.stream].progress.done;
    if (view->selection->levels & TD_LEVEL_PERF_RECORD)
        ARRAY_EACH (section, recording->perf.sections)
            planner->total_weight += section->weight;
    return planner->streams || view->resumption;
}

uint64_t planner_useful_threads(const struct planner *planner)
{
    return 1 + planner->total_weight / planner->cutter.piece_size;
}

bool planner_start_time_order(struct planner *planner, unsigned threads)
{
    const struct view *view = &planner->view;
    if (!view->selection->is_in_time_order || view->selection->asked.tail)
        return true;
    uint64_t window =
        view->selection->levels & TD_LEVEL_CALL || !(view->selection->levels & TD_LEVEL_BACKTRACE)
            ? UINT64_MAX
            : time_order_window_for_backtraces(view);
    return (planner->order = time_order_create(view, threads, window));
}

void planner_free(struct planner *planner)
{
    time_order_free(planner->order);
    scopes_free(planner->view.scopes);
    stream_reader_free(&planner->cutter.reader);
    if (!planner->view.resumption)
        free(planner->streams);
    if (planner->view.backend_shared)
        planner->view.recording->backend->free_shared(planner->view.backend_shared);
}

static bool shows(const struct planner *planner, uint32_t levels)
{
    return planner->view.selection->levels & levels;
}

/* The next buffer in file order that is selected, or NULL. */
static const struct arrival *next_arrival(struct planner *planner)
{
    const struct view *view = &planner->view;
    const struct recording *recording = view->recording;
    for (; shows(planner, TRACE_LEVELS) && planner->arrival < recording->arrivals.count; planner->arrival++) {
        const struct arrival *arrival = &recording->arrivals.items[planner->arrival];
        if (selection_takes_stream(view->selection, recording, &recording->streams.items[arrival->stream]))
            return arrival;
    }
    return NULL;
}

static bool is_behind_note(const struct planner *planner, const struct arrival *arrival)
{
    const struct recording *recording = planner->view.recording;
    const struct note *note =
        planner->note < recording->notes.count ? &recording->notes.items[planner->note] : NULL;
    return note && note->sections_before <= arrival->section;
}

/* Makes a buffer the goal, with those of the same stream that follow it directly. */
static void aim_at(struct planner *planner, const struct arrival *arrival)
{
    const struct view *view = &planner->view;
    uint32_t index = arrival->stream;
    struct planned_stream *state = &planner->streams[index];
    planner->stream = &view->recording->streams.items[index];
    if (!state->started) {
        uint64_t begin = view->selection->bytes.first;
        state->end = selection_stream_end(view->selection, planner->stream);
        narrow_to_times(&planner->cutter, planner->stream, &begin, &state->end);
        state->progress = cutter_seek(&planner->cutter, planner->stream, begin);
        state->started = true;
    }
    do {
        const struct buffer *buffer = &planner->stream->buffers.items[state->next_buffer++];
        planner->goal = min_u64(buffer->offset + buffer->size, state->end);
        planner->arrival++;
    } while (!shows(planner, TD_LEVEL_PERF_RECORD) && (arrival = next_arrival(planner)) &&
             arrival->stream == index && !is_behind_note(planner, arrival));
}

/* The preface has the notes that come before any section. */
static bool next_note(struct planner *planner, size_t sections_before, struct task_part *part)
{
    const struct recording *recording = planner->view.recording;
    while (planner->note < recording->notes.count &&
           recording->notes.items[planner->note].sections_before <= sections_before) {
        *part = (struct task_part){.type = PART_NOTE, .note = &recording->notes.items[planner->note++]};
        if (part->note->sections_before)
            return true;
    }
    return false;
}

/* The one tail that belongs to no stream: that of the perf records, or of all trace in time order. */
static bool next_common_tail(struct planner *planner, struct task_part *part)
{
    bool is_due = !planner->common_tail_given;
    planner->common_tail_given = true;
    *part = (struct task_part){.type = PART_TAIL};
    return is_due;
}

static bool next_tail(struct planner *planner, struct task_part *part)
{
    const struct view *view = &planner->view;
    if (shows(planner, TD_LEVEL_PERF_RECORD) && next_common_tail(planner, part))
        return true;
    while (shows(planner, TRACE_LEVELS) && planner->tail_stream < view->recording->streams.count) {
        *part = (struct task_part){.type = PART_TAIL,
                                   .piece.stream = &view->recording->streams.items[planner->tail_stream++]};
        if (selection_takes_stream(view->selection, view->recording, part->piece.stream))
            return true;
    }
    return next_note(planner, SIZE_MAX, part);
}

/* The records up to the next selected buffer, or to the end of the section in hand. */
static bool next_records(struct planner *planner, const struct arrival *arrival, struct task_part *part)
{
    const struct section *section = &planner->view.recording->perf.sections.items[planner->section];
    uint64_t begin = max_u64(planner->position, section->begin);
    planner->position = arrival ? arrival->record_end : section->end;
    *part = (struct task_part){
        .type = PART_RECORDS, .section = section, .piece = {.begin = begin, .end = planner->position}};
    return shows(planner, TD_LEVEL_PERF_RECORD) && begin < planner->position;
}

static bool next_part(struct planner *planner, struct task_part *part)
{
    const struct view *view = &planner->view;
    if (!planner->preface_given) {
        planner->preface_given = true;
        *part = (struct task_part){.type = PART_PREFACE};
        return true;
    }
    if (view->selection->is_in_time_order)
        return next_note(planner, SIZE_MAX, part) ||
               (view->selection->asked.tail && next_common_tail(planner, part));
    if (view->selection->asked.tail)
        return next_tail(planner, part);
    for (;;) {
        struct stream_progress *progress =
            planner->stream ? &planner->streams[planner->stream->info.context.stream].progress : NULL;
        if (progress && progress->done < planner->goal) {
            *part = (struct task_part){
                .type = PART_PIECE,
                .piece = cutter_next(&planner->cutter, planner->stream, progress, planner->goal)};
            return true;
        }
        if (next_note(planner, planner->section, part))
            return true;
        const struct arrival *arrival = next_arrival(planner);
        bool in_sections = planner->section < view->recording->perf.sections.count;
        if (arrival && in_sections && arrival->section > planner->section)
            arrival = NULL;
        if (in_sections && next_records(planner, arrival, part))
            return true;
        if (arrival) {
            aim_at(planner, arrival);
        } else if (in_sections) {
            planner->section++;
            planner->position = 0;
        } else {
            return false;
        }
    }
}

static uint64_t weight_of(const struct planner *planner, const struct task_part *part)
{
    if (part->type == PART_TAIL)
        return planner->cutter.piece_size;
    uint64_t size = part->piece.end - part->piece.begin;
    if (part->type != PART_RECORDS)
        return size;
    /* A section's span takes in its trace payloads, which are not its work. */
    return (uint64_t)((double)part->section->weight * (double)size /
                      (double)(part->section->end - part->section->begin));
}

bool planner_next(struct planner *planner, struct task *task)
{
    task->part_count = 0;
    task->weight = 0;
    while (task->part_count < TASK_PARTS && task->weight < planner->cutter.piece_size &&
           next_part(planner, &task->parts[task->part_count]))
        task->weight += weight_of(planner, &task->parts[task->part_count++]);
    if (planner->view.resumption)
        planner->view.resumption->task_count++;
    return task->part_count;
}
