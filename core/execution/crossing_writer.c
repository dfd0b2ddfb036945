#include "core/execution/crossing_writer.h"
#include "core/execution/crossings.h"

const struct td_kind crossing_kind = {
    .type = "crossing",
    .level = CROSSING_LEVEL,
    .field_count = sizeof(struct crossing_row) / sizeof(union td_value),
};

static __attribute__((noinline)) void start_row(struct crossing_writer *writer, struct tracker *tracker,
                                                uint64_t offset)
{
    struct counted_crossing *next = writer->end.next,
                            *limit = writer->room + COUNT_OF(writer->room) - MOST_PATH_CROSSINGS - 2;
    if (!next || next + 1 >= limit) {
        job_flush(tracker->job);
        next = writer->room;
    }
    next++->count = 0; /* what lies ahead of a row may be added to, if only by nothing */
    tracker_publish(tracker);
    writer->row = (struct crossing_row *)emit(tracker->job, &crossing_kind, offset)->values;
    *writer->row = (struct crossing_row){next, next, offset, 0};
    writer->end = (struct row_end){next, limit, .offset = offset};
}

static ALWAYS_INLINE void open_row(struct crossing_writer *writer, struct tracker *tracker, uint64_t offset)
{
    tracker_order_flow(tracker);
    const struct job *job = tracker->job;
    const struct td_item *last = job->count ? &job->items[job->count - 1] : NULL;
    bool is_open = last && last->kind == &crossing_kind && job->context_owner == tracker &&
                   last->context == &job->published->context && offset - job->open_begin < job->open_size &&
                   offset - writer->end.offset < MOST_ROW_DISTANCE && row_has_room(&writer->end);
    if (!is_open)
        start_row(writer, tracker, offset);
}

void crossing_writer_open(struct crossing_writer *writer, struct tracker *tracker, uint64_t offset)
{
    open_row(writer, tracker, offset);
}

static ALWAYS_INLINE void add_leg(struct crossing_writer *writer, struct tracker *tracker, uint64_t offset,
                                  const struct leg *leg)
{
    open_row(writer, tracker, offset);
    struct row_end end = writer->end;
    end.last_distance = (uint32_t)(offset - end.offset);
    if (leg->crossing.type != CROSS_FALL || leg->crossing.to.scope != end.scope)
        *end.next++ = (struct counted_crossing){&leg->crossing, end.last_distance, 0};
    end.next[-1].count += leg->count;
    end.scope = leg->crossing.to.scope;
    end.last_address = leg->last_address;
    crossing_writer_update(writer, &end);
}

/* NULL if the job has failed. */
static ALWAYS_INLINE const struct legs *legs_of(struct crossing_writer *writer, struct job *job,
                                                struct flow_step *step)
{
    return LIKELY(step->legs) || crossings_describe(writer->graph, job, step) ? step->legs : NULL;
}

void crossing_writer_add_steps(struct crossing_writer *writer, struct tracker *tracker, uint64_t offset,
                               struct flow_step *const *steps, size_t count)
{
    const struct legs *legs;
    for (size_t i = 0; i < count && (legs = legs_of(writer, tracker->job, steps[i])); i++)
        for (const struct leg *leg = legs->items; leg < legs->items + legs->count; leg++) {
            tracker_set_assumed(tracker, legs->is_assumed);
            add_leg(writer, tracker, offset, leg);
        }
}

void crossing_writer_add_at(struct crossing_writer *writer, struct tracker *tracker, uint64_t offset,
                            struct flow_step *block, uint64_t address)
{
    const struct legs *legs = legs_of(writer, tracker->job, block);
    size_t rank =
        legs ? array_rank(&legs->items->crossing.to.address, legs->count, sizeof *legs->items, address) : 0;
    if (rank && legs->items[rank - 1].crossing.to.address == address)
        add_leg(writer, tracker, offset, &legs->items[rank - 1]);
}

/* NULL if they are too many, or are not all of one context. */
static const struct path_crossings *crossings_of_path(struct crossing_writer *writer, struct job *job,
                                                      struct paths *paths, const struct path *path)
{
    struct counted_crossing items[MOST_PATH_CROSSINGS];
    struct path_crossings sum = {0};
    for (size_t i = 0; i < path->body->step_count; i++) {
        const struct legs *legs = legs_of(writer, job, path_steps(path)[i]);
        if (!legs || sum.count + legs->count > MOST_PATH_CROSSINGS ||
            (sum.count && legs->count && legs->is_assumed != sum.is_assumed))
            return NULL;
        for (const struct leg *leg = legs->items; leg < legs->items + legs->count; leg++) {
            if (!sum.count || leg->crossing.type != CROSS_FALL || leg->crossing.to.scope != sum.last_scope)
                items[sum.count++] = (struct counted_crossing){.crossing = &leg->crossing};
            items[sum.count - 1].count += leg->count;
            sum.last_scope = leg->crossing.to.scope;
            sum.last_address = leg->last_address;
            sum.is_assumed = legs->is_assumed;
        }
    }
    struct path_crossings *kept = paths_allocate(paths, sizeof *kept + (sum.count + 3) * sizeof *items);
    if (!kept)
        return NULL;
    bool falls = sum.count && items->crossing->type == CROSS_FALL;
    sum.first_scope = falls ? (const void *)items->crossing->to.scope : kept;
    *kept = sum;
    memcpy(kept->items, items, sum.count * sizeof *items);
    return kept;
}

void crossing_writer_add_path(struct crossing_writer *writer, struct tracker *tracker, uint64_t offset,
                              struct paths *paths, const struct path *path)
{
    const struct path_crossings *crossings = path->body->crossings;
    if (UNLIKELY(!crossings) &&
        !(crossings = path->body->crossings = crossings_of_path(writer, tracker->job, paths, path))) {
        crossing_writer_add_steps(writer, tracker, offset, path_steps(path), path->body->step_count);
    } else if (crossings->count) {
        tracker_set_assumed(tracker, crossings->is_assumed);
        open_row(writer, tracker, offset);
        struct row_end end = writer->end;
        row_add_path(&end, crossings, offset);
        crossing_writer_update(writer, &end);
    }
}
