#include "core/execution/execution.h"

/* Whoever takes sums keeps each block too, so the graph may then hold about two million. */
enum { MOST_GRAPH_SIZE = 96 << 20, MOST_SUMMED_GRAPH_SIZE = 384 << 20 };
enum { MOST_REGIONS = 1 << 16, MOST_STAMPS = 1 << 30, MOST_PATH_STEPS = 1024 };

/* With sums, flow is also given unsummed at least once in each of this many equal parts of a stream, and
 * after each gap or error. Such flow is a landmark: it lets a sink tell what was decoded. */
enum { LANDMARKS = 256 };

static bool allocated(struct execution *execution, bool is_allocated)
{
    if (UNLIKELY(!is_allocated))
        job_fail(execution->job, TD_NO_MEMORY, OUT_OF_MEMORY);
    return is_allocated;
}

struct execution *execution_create(struct job *job)
{
    struct execution *execution = calloc(1, sizeof *execution);
    struct crossing_writer *crossings = job->scopes ? calloc(1, sizeof *crossings) : NULL;
    if (!execution || (job->scopes && !crossings) || !paths_init(&execution->paths)) {
        free(crossings);
        free(execution);
        job_fail(job, TD_NO_MEMORY, OUT_OF_MEMORY);
        return NULL;
    }
    if (crossings)
        crossings->graph = &execution->graph;
    execution->job = job;
    execution->items = (struct flow_items){.job = job,
                                           .graph = &execution->graph,
                                           .crossings = crossings,
                                           .levels = job->selection->levels,
                                           .last_identity = job->first_identity};
    execution->sums = selection_sums_flow(job->selection);
    execution->has_only_stacks =
        crossings && !(job->selection->levels & TRACE_LEVELS & ~(uint32_t)STACK_LEVELS);
    execution->shows_cycles = !execution->sums && job->selection->levels & FLOW_LEVELS;
    execution->remembers_paths = selection_allows(job->selection, TD_FAST_PATHS);
    return execution;
}

void execution_free(struct execution *execution)
{
    if (!execution)
        return;
    disassembler_free(&execution->items.disassembler);
    free(execution->items.crossings);
    paths_free(&execution->paths);
    graph_free(&execution->graph);
    code_regions_free(&execution->regions);
    free(execution->steps.items);
    free(execution);
}

void execution_begin_piece(struct execution *execution, const struct piece *piece)
{
    execution->stream_size = piece->stream->info.bytes;
    execution->next_landmark = 0;
}

void execution_finish(struct execution *execution)
{
    struct paths *paths = &execution->paths;
    paths_spread_counts(paths);
    if (!allocated(execution, !paths->is_exhausted) || !paths->counted_steps.count)
        return;
    ARRAY_EACH (step, paths->counted_steps) {
        flow_items_sum(&execution->items, &execution->sum_context, *step);
        (*step)->times = 0;
    }
    paths->counted_steps.count = 0;
    job_update_context(execution->job);
}

void execution_make_room(struct execution *execution)
{
    const struct code_regions *regions = &execution->regions;
    size_t most_size = execution->sums ? MOST_SUMMED_GRAPH_SIZE : MOST_GRAPH_SIZE;
    if (LIKELY(execution->graph.size < most_size && regions->regions.count < MOST_REGIONS &&
               regions->last_stamp < MOST_STAMPS))
        return;
    execution_commit(execution);
    execution_finish(execution);
    job_give_up_graph(execution->job, &execution->graph.arena);
    paths_clear(&execution->paths);
    graph_free(&execution->graph);
    code_regions_free(&execution->regions);
    execution->last_block = NULL;
}

/* Notes that the path being recorded depends on a region. */
static void consult(struct execution *execution, struct code_region *region)
{
    for (size_t i = execution->consulted_count; i--;)
        if (LIKELY(execution->consulted[i] == region))
            return;
    if (execution->consulted_count < MAX_PATH_REGIONS)
        execution->consulted[execution->consulted_count++] = region;
    else
        execution->is_recording = false;
}

struct code_region *execution_region(struct execution *execution, uint64_t address)
{
    code_regions_follow(&execution->regions, &execution->tracker->moment);
    struct code_region *region = code_regions_find(&execution->regions, execution->tracker, address);
    if (allocated(execution, region) && execution->is_recording)
        consult(execution, region);
    return region;
}

struct block *execution_find_block(struct execution *execution, uint64_t address, uint32_t variant)
{
    struct code_region *region = execution_region(execution, address);
    struct block *block = region ? graph_find_block(&execution->graph, region, address, variant) : NULL;
    if (block && UNLIKELY(block->step.regions[1] != region) &&
        block->step.regions[1] != execution_region(execution, block_end(block) - 1))
        return NULL;
    return block;
}

struct block *execution_make_block(struct execution *execution, const struct block_shape *shape,
                                   const uint8_t *sizes)
{
    struct code_region *const regions[] = {execution_region(execution, shape->address),
                                           execution_region(execution, shape->address + shape->size - 1)};
    struct block *block =
        regions[0] && regions[1] ? graph_add_block(&execution->graph, regions, shape, sizes) : NULL;
    allocated(execution, block);
    return block;
}

void execution_add_block(struct execution *execution, struct block *block)
{
    execution->last_block = block;
    if (execution->job->levels & BLOCK_LEVELS)
        allocated(execution, ARRAY_PUSH(execution->steps, &block->step));
}

void execution_add_branch_from(struct execution *execution, struct code_region *from,
                               struct branch_shape shape)
{
    struct block *before = execution->last_block;
    execution->last_block = NULL;
    if (!(execution->job->levels & TD_LEVEL_BRANCH))
        return;
    struct code_region *const regions[] = {
        from, shape.to == NO_ADDRESS ? NULL : execution_region(execution, shape.to)};
    if (!regions[0] && !regions[1])
        return;
    if (before && block_last(before) != shape.from)
        before = NULL;
    struct branch *branch = graph_branch(&execution->graph, before, regions, &shape);
    allocated(execution, branch && ARRAY_PUSH(execution->steps, &branch->step));
}

void execution_add_branch(struct execution *execution, struct branch_shape shape)
{
    if (execution->job->levels & TD_LEVEL_BRANCH)
        execution_add_branch_from(
            execution, shape.from == NO_ADDRESS ? NULL : execution_region(execution, shape.from), shape);
}

static ALWAYS_INLINE bool is_selected(const struct execution *execution)
{
    const struct selection *selection = execution->job->selection;
    return job_keeps_until(execution->job, execution->offset) &&
           (!selection->filters_items ||
            selection_takes_item(selection,
                                 &(struct td_item){execution->job->scopes ? &crossing_kind : &range_kind,
                                                   &execution->tracker->shown.context, .values = NULL})) &&
           (LIKELY(!selection->where) || !execution->sums ||
            job_takes_context(execution->job, &execution->tracker->shown.context));
}

static bool is_same_thread(const struct td_full_context *a, const struct td_full_context *b)
{
    return a->context.stream == b->context.stream && a->context.cpu == b->context.cpu &&
           a->context.id == b->context.id && a->context.pid == b->context.pid &&
           a->context.tid == b->context.tid && a->comm == b->comm;
}

/* Starts new sums where the context differs in a way that the selection keeps apart. */
static ALWAYS_INLINE void choose_sums(struct execution *execution)
{
    const struct td_full_context *now = &execution->tracker->shown;
    bool by_thread = execution->job->selection->asked.flags & TD_SELECT_SUM_BY_THREAD;
    uint32_t known = now->context.known & (by_thread ? ~(uint32_t)TD_KNOWN_TICKS : TD_KNOWN_GUEST);
    if (LIKELY(known == execution->sum_context.context.known) &&
        (!by_thread || is_same_thread(now, &execution->sum_context)))
        return;
    execution_finish(execution);
    execution->sum_context = *now;
    execution->sum_context.context.known = known;
    execution->next_landmark = 0;
}

static bool awaits_landmark(const struct execution *execution)
{
    return execution->offset >= execution->next_landmark ||
           execution->problems_at_landmark != execution->job->problems_so_far;
}

static void pass_landmark(struct execution *execution)
{
    __extension__ typedef unsigned __int128 wide;
    wide size = execution->stream_size, part = (wide)execution->offset * LANDMARKS / size;
    execution->next_landmark = (uint64_t)(((part + 1) * size + LANDMARKS - 1) / LANDMARKS);
    execution->problems_at_landmark = execution->job->problems_so_far;
}

enum treatment { DROP, COUNT, LIST };

static ALWAYS_INLINE enum treatment choose_treatment(struct execution *execution)
{
    if (UNLIKELY(!is_selected(execution)))
        return DROP;
    if (!execution->sums)
        return LIST;
    choose_sums(execution);
    return UNLIKELY(awaits_landmark(execution)) ? LIST : COUNT;
}

static ALWAYS_INLINE void run_steps(struct execution *execution, enum treatment treatment,
                                    struct flow_step *const *steps, size_t count)
{
    bool covers_steps = execution->has_new_cycles;
    execution->has_new_cycles &= !count;
    if (treatment == COUNT) {
        paths_count_steps(&execution->paths, steps, count, 1);
    } else if (treatment == DROP) {
        tracker_drop_cycles(execution->tracker, flow_items_levels(steps, count));
    } else if (execution->has_only_stacks) {
        crossing_writer_add_steps(execution->items.crossings, execution->tracker, execution->offset, steps,
                                  count);
    } else {
        uint32_t awaited = execution->job->levels & BLOCK_LEVELS;
        if (execution->sums && count && !(awaited & ~flow_items_levels(steps, count)))
            pass_landmark(execution);
        flow_items_list(&execution->items, execution->tracker, execution->offset, steps, count, covers_steps);
        if (UNLIKELY(execution->job->scopes))
            tracker_drop_cycles(execution->tracker, FLOW_LEVELS & ~execution->items.levels);
    }
}

void execution_commit(struct execution *execution)
{
    size_t count = execution->steps.count;
    execution->steps.count = 0;
    execution->is_recording = false;
    if (count)
        run_steps(execution, choose_treatment(execution), execution->steps.items, count);
}

static bool holds_here(struct execution *execution, const struct path *path)
{
    for (size_t i = 0; i < path->body->region_count; i++)
        if (!code_regions_check(&execution->regions, execution->tracker, path->body->parts[i]))
            return false;
    return true;
}

struct path *execution_recall_slowly(struct execution *execution, struct path *slot, struct path_key key)
{
    if (slot->tag && execution->regions.regions.count < MOST_REGIONS && holds_here(execution, slot)) {
        paths_stamp(&execution->paths, slot, execution->regions.now.stamp);
        return slot;
    }
    execution_make_room(execution);
    code_regions_follow(&execution->regions, &execution->tracker->moment);
    execution->is_recording = execution->remembers_paths && paths_admit(&execution->paths);
    execution->key = key;
    execution->first_stamp = execution->regions.now.stamp;
    execution->consulted_count = 0;
    return NULL;
}

void execution_replay(struct execution *execution, struct path *path)
{
    execution->last_block = NULL;
    enum treatment treatment = choose_treatment(execution);
    if (treatment == COUNT && LIKELY(path->stamp)) { /* starting new sums takes the stamps away */
        path->times++;
        return;
    }
    execution->paths.reuses++;
    if (execution->has_only_stacks && treatment == LIST)
        crossing_writer_add_path(execution->items.crossings, execution->tracker, execution->offset,
                                 &execution->paths, path);
    else
        run_steps(execution, treatment, path_steps(path), path->body->step_count);
}

void execution_remember(struct execution *execution, struct path_end end)
{
    /* A new stamp means that the tracker's time moved on the way, so the path may hold at no one moment. */
    if (execution->is_recording && execution->first_stamp == execution->regions.now.stamp &&
        execution->steps.count <= MOST_PATH_STEPS) {
        struct path *path = paths_add(&execution->paths, execution->key, execution->consulted,
                                      execution->consulted_count, &execution->steps);
        if (allocated(execution, path)) {
            paths_stamp(&execution->paths, path, execution->first_stamp);
            path->end = end;
        }
    }
    execution_commit(execution);
}

uint64_t execution_counting_limit(struct execution *execution)
{
    if (!(execution->sums || execution->has_only_stacks) || !execution->remembers_paths ||
        execution->job->selection->slices_by_time || !is_selected(execution))
        return 0;
    code_regions_follow(&execution->regions, &execution->tracker->moment);
    struct job *job = execution->job;
    if (execution->has_only_stacks) {
        struct crossing_writer *writer = execution->items.crossings;
        crossing_writer_open(writer, execution->tracker, execution->offset);
        return min_u64(job->open_begin + job->open_size, writer->end.offset + MOST_ROW_DISTANCE);
    }
    choose_sums(execution);
    return awaits_landmark(execution)
               ? 0
               : min_u64(execution->next_landmark, job_keeps_until(job, execution->offset));
}
