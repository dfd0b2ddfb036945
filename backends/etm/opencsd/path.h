/* From elements to blocks and branches. An element says that a branch was taken, but only a later one says
 * where to, so one branch at a time waits here. */
#ifndef ETM_PATH_H
#define ETM_PATH_H

#include "backends/etm/opencsd/instructions.h"
#include "backends/etm/opencsd/source.h"

enum { CONFIGR_CYCLES = 1 << 4 };

struct path {
    struct source *source;
    struct tracker *tracker;
    enum { PATH_LOST, PATH_STRAIGHT, PATH_BRANCHING } state;
    uint64_t last, next;  /* the instruction that ran last, and the one after it in memory */
    struct moment moment; /* when it ran */
    enum td_branch_kind kind;
    bool is_direct_a64;
    uint64_t target; /* NO_ADDRESS unless a packet has announced it */
    enum td_exception exception;
    bool is_assumed; /* the code that ran last */

    /* ETMv4 counts cycles after the block that they cover, so where it counts, each block waits here. The
     * older protocols count before it. */
    bool holds_block;
    struct block block;
    uint64_t cycles_ahead;
};

/* `is_assumed` is that of a range's region. */
void path_take(struct path *path, const ocsd_generic_trace_elem *element, bool is_assumed);

/* Shows a block that waits. Call it before any element but a count of cycles takes effect. */
void path_release_block(struct path *path);

/* For a branch after which trace may stop before any code at its target has run. */
static inline void path_announce_target(struct path *path, uint64_t address)
{
    path->target = address;
}

/* What follows does not continue what came before. */
void path_break(struct path *path);

#endif
