/* Execution: what ran, for every format that traces flow.
 *
 * A backend takes its packets through the code one at a time. For each it first asks execution_recall for the
 * path that the same packet took from the same address before, and if there is one it hands that to
 * execution_replay. Otherwise it walks the blocks itself, says what ran with execution_add_block and
 * execution_add_branch, and ends with execution_remember. Where anything unusual happens on the way, such as
 * an error, it calls execution_commit first; the steps then count, but no path is kept.
 *
 * Steps become items at once or, if the selection asks for sums, are counted, and become one item each at the
 * end. Memory is bounded: when the graph is full, the sums are given out and everything starts again.
 *
 * Where memory runs out, the job is failed, and calls return NULL. */
#ifndef EXECUTION_EXECUTION_H
#define EXECUTION_EXECUTION_H

#include "core/execution/flow_items.h"
#include "core/execution/paths.h"

struct execution {
    /* For backends to set. */
    struct tracker *tracker; /* of the source in hand */
    uint64_t offset;         /* in the stream, of the packet in hand */
    bool has_new_cycles;     /* those in the tracker run to the end of the next steps */

    /* For backends to read. */
    struct job *job;
    struct code_regions regions;
    struct graph graph;
    struct paths paths;
    bool sums, has_only_stacks;
    bool shows_cycles; /* else the tracker need not be given any */
    bool is_recording; /* the steps may yet be kept as a path */

    /* The rest is the core's. */
    struct flow_items items;
    bool remembers_paths;
    uint64_t stream_size;

    flow_steps steps; /* since the last commit */
    struct block *last_block;
    struct path_key key;
    uint32_t first_stamp;
    struct code_region *consulted[MAX_PATH_REGIONS];
    size_t consulted_count;

    struct td_full_context sum_context; /* of all that has been counted */
    uint64_t next_landmark, problems_at_landmark;
};

/* One for each job. */
struct execution *execution_create(struct job *job);
void execution_free(struct execution *execution);

void execution_begin_piece(struct execution *execution, const struct piece *piece);

/* Emits the sums. A backend calls it from its `finish`. */
void execution_finish(struct execution *execution);

/* The graph. Blocks last until execution_recall or execution_make_room is next called. */

void execution_make_room(struct execution *execution);

/* The region at an address that the trace shows. */
struct code_region *execution_region(struct execution *execution, uint64_t address);

/* NULL if none has been made yet. */
struct block *execution_find_block(struct execution *execution, uint64_t address, uint32_t variant);

/* `sizes` has each instruction's, and may be NULL where they are all 4. */
struct block *execution_make_block(struct execution *execution, const struct block_shape *shape,
                                   const uint8_t *sizes);

/* Steps. */

void execution_add_block(struct execution *execution, struct block *block);

/* Does nothing if both ends are NO_ADDRESS. */
void execution_add_branch(struct execution *execution, struct branch_shape shape);

/* The same for one that left another address space, in which `from` was looked up. */
void execution_add_branch_from(struct execution *execution, struct code_region *from,
                               struct branch_shape shape);

/* Lists or counts the steps that have been added. */
void execution_commit(struct execution *execution);

/* Paths. */

struct path *execution_recall_slowly(struct execution *execution, struct path *slot, struct path_key key);

/* The key's path, valid until the next call, or NULL. */
static ALWAYS_INLINE struct path *execution_recall(struct execution *execution, struct path_key key)
{
    code_regions_follow(&execution->regions, &execution->tracker->moment);
    struct path *path = paths_slot(&execution->paths, key);
    return LIKELY(path->stamp == execution->regions.now.stamp)
               ? path
               : execution_recall_slowly(execution, path, key);
}

void execution_replay(struct execution *execution, struct path *path);

/* Commits the steps, and keeps them as the path that execution_recall has just failed to find. */
void execution_remember(struct execution *execution, struct path_end end);

/* For a backend's innermost loop: the offset up to which it may add to `times`, or to the open row of
 * crossings, by itself, for paths that bear the present stamp, while the thread stays the same and the moment
 * stays within regions.now. It is 0 where that is not allowed at all. */
uint64_t execution_counting_limit(struct execution *execution);

#endif
