#include "core/run/plan.h"

#include "core/run/time_search.h"

bool plan_init(struct plan *plan, const struct view *view)
{
    const struct recording *recording = view->recording;
    *plan = (struct plan){*view, .streams = calloc(recording->streams.count + 1, sizeof *plan->streams)};
    cutter_init(&plan->cutter, &plan->view);
    if (recording->backend->create_shared &&
        !(plan->view.backend_shared = recording->backend->create_shared()))
        return false;
    if (view->selection->levels & TRACE_LEVELS)
        ARRAY_EACH (stream, recording->streams)
            if (selection_takes_stream(view->selection, recording, stream))
                plan->total_weight += stream->info.bytes;
    if (view->selection->levels & TD_LEVEL_PERF_RECORD)
        ARRAY_EACH (section, recording->sections)
            plan->total_weight += section->weight;
    return plan->streams;
}

void plan_free(struct plan *plan)
{
    stream_reader_free(&plan->cutter.reader);
    free(plan->streams);
    if (plan->view.backend_shared)
        plan->view.recording->backend->free_shared(plan->view.backend_shared);
}

static bool shows(const struct plan *plan, uint32_t levels)
{
    return plan->cutter.view->selection->levels & levels;
}

/* The next buffer in file order that is selected, or NULL. */
static const struct arrival *next_arrival(struct plan *plan)
{
    const struct view *view = plan->cutter.view;
    const struct recording *recording = view->recording;
    for (; shows(plan, TRACE_LEVELS) && plan->arrival < recording->arrivals.count; plan->arrival++) {
        const struct arrival *arrival = &recording->arrivals.items[plan->arrival];
        if (selection_takes_stream(view->selection, recording, &recording->streams.items[arrival->stream]))
            return arrival;
    }
    return NULL;
}

/* Makes a buffer the goal, with those of the same stream that follow it directly. */
static void aim_at(struct plan *plan, const struct arrival *arrival)
{
    const struct view *view = plan->cutter.view;
    uint32_t index = arrival->stream;
    struct plan_stream *state = &plan->streams[index];
    plan->stream = &view->recording->streams.items[index];
    if (!state->started) {
        uint64_t begin = view->selection->bytes.first;
        state->end = selection_stream_end(view->selection, plan->stream);
        narrow_to_times(&plan->cutter, plan->stream, &begin, &state->end);
        state->progress = cutter_seek(&plan->cutter, plan->stream, begin);
        state->started = true;
    }
    do {
        const struct buffer *buffer = &plan->stream->buffers.items[state->next_buffer++];
        plan->goal = min_u64(buffer->offset + buffer->size, state->end);
        plan->arrival++;
    } while (!shows(plan, TD_LEVEL_PERF_RECORD) && (arrival = next_arrival(plan)) &&
             arrival->stream == index);
}

/* The preface has the notes that come before any section. */
static bool next_note(struct plan *plan, size_t sections_before, struct step *step)
{
    const struct recording *recording = plan->cutter.view->recording;
    while (plan->note < recording->notes.count &&
           recording->notes.items[plan->note].sections_before <= sections_before) {
        *step = (struct step){.type = STEP_NOTE, .note = &recording->notes.items[plan->note++]};
        if (step->note->sections_before)
            return true;
    }
    return false;
}

static bool next_tail(struct plan *plan, struct step *step)
{
    const struct view *view = plan->cutter.view;
    if (plan->tail == 0) {
        plan->tail++;
        *step = (struct step){.type = STEP_RECORDS_TAIL};
        if (shows(plan, TD_LEVEL_PERF_RECORD))
            return true;
    }
    while (shows(plan, TRACE_LEVELS) && plan->tail <= view->recording->streams.count) {
        *step = (struct step){.type = STEP_STREAM_TAIL,
                              .piece.stream = &view->recording->streams.items[plan->tail++ - 1]};
        if (selection_takes_stream(view->selection, view->recording, step->piece.stream))
            return true;
    }
    return next_note(plan, SIZE_MAX, step);
}

/* The records up to the next selected buffer, or to the end of the section in hand. */
static bool next_records(struct plan *plan, const struct arrival *arrival, struct step *step)
{
    const struct section *section = &plan->cutter.view->recording->sections.items[plan->section];
    uint64_t begin = max_u64(plan->position, section->begin);
    plan->position = arrival ? arrival->record_end : section->end;
    *step = (struct step){
        .type = STEP_RECORDS, .section = section, .piece = {.begin = begin, .end = plan->position}};
    return shows(plan, TD_LEVEL_PERF_RECORD) && begin < plan->position;
}

static bool next_step(struct plan *plan, struct step *step)
{
    const struct view *view = plan->cutter.view;
    if (!plan->preface_given) {
        plan->preface_given = true;
        *step = (struct step){.type = STEP_PREFACE};
        return true;
    }
    if (view->selection->asked.tail)
        return next_tail(plan, step);
    for (;;) {
        struct stream_progress *progress =
            plan->stream ? &plan->streams[plan->stream->info.context.stream].progress : NULL;
        if (progress && progress->done < plan->goal) {
            *step = (struct step){.type = STEP_PIECE,
                                  .piece = cutter_next(&plan->cutter, plan->stream, progress, plan->goal)};
            return true;
        }
        if (next_note(plan, plan->section, step))
            return true;
        const struct arrival *arrival = next_arrival(plan);
        bool in_sections = plan->section < view->recording->sections.count;
        if (arrival && in_sections && arrival->section > plan->section)
            arrival = NULL;
        if (in_sections && next_records(plan, arrival, step))
            return true;
        if (arrival) {
            aim_at(plan, arrival);
        } else if (in_sections) {
            plan->section++;
            plan->position = 0;
        } else {
            return false;
        }
    }
}

static uint64_t weight_of(const struct plan *plan, const struct step *step)
{
    if (step->type == STEP_RECORDS_TAIL || step->type == STEP_STREAM_TAIL)
        return plan->cutter.piece_size;
    uint64_t size = step->piece.end - step->piece.begin;
    if (step->type != STEP_RECORDS)
        return size;
    /* A section's span takes in its trace payloads, which are not its work. */
    return (uint64_t)((double)step->section->weight * (double)size /
                      (double)(step->section->end - step->section->begin));
}

bool plan_next(struct plan *plan, struct task *task)
{
    task->step_count = 0;
    task->weight = 0;
    while (task->step_count < TASK_STEPS && task->weight < plan->cutter.piece_size &&
           next_step(plan, &task->steps[task->step_count]))
        task->weight += weight_of(plan, &task->steps[task->step_count++]);
    return task->step_count;
}
