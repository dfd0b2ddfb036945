/* The trail that a source's flow leaves: from elements to the blocks and branches that ran. An element says
 * that a branch was taken, but only a later one says where to, so one branch at a time waits here. */
#ifndef ETM_TRAIL_H
#define ETM_TRAIL_H

#include "backends/etm/opencsd/blocks.h"
#include "backends/etm/opencsd/source.h"

struct trail {
    struct source *source;
    struct tracker *tracker;
    struct execution *execution;
    enum { TRAIL_LOST, TRAIL_STRAIGHT, TRAIL_BRANCHING } state;
    uint64_t last, next;  /* the instruction that ran last, and the one after it in memory */
    struct moment moment; /* when it ran */
    enum isa isa;
    uint8_t it_state; /* at the start of the range that it is given next */
    enum td_branch_kind kind;
    bool is_direct_a64;
    uint64_t target; /* NO_ADDRESS unless a packet has announced it */
    enum td_exception exception;

    /* ETMv4 counts cycles after the block that they cover, so where it counts, each block waits here. The
     * older protocols count before it. */
    bool holds_block;
    struct range block;
    uint64_t cycles_ahead;
};

/* Points the execution, which all sources share, at this one. The calls below do so themselves. */
static ALWAYS_INLINE struct execution *trail_attend(const struct trail *trail)
{
    trail->execution->tracker = trail->tracker;
    trail->execution->offset = trail->source->position;
    return trail->execution;
}

/* Adds the element's steps to the execution, for the caller to commit. */
void trail_take(struct trail *trail, const ocsd_generic_trace_elem *element);

static inline bool trail_is_at_present(const struct trail *trail)
{
    const struct moment *then = &trail->moment, *now = &trail->tracker->moment;
    return then->pid == now->pid && then->time == now->time && then->span == now->span;
}

/* Whether each block waits for a count of cycles. Sums have no cycles. */
static inline bool trail_holds_blocks(const struct trail *trail)
{
    return trail->source->unit->registers[TRCCONFIGR] & CONFIGR_CYCLES && trail->execution->shows_cycles;
}

/* Shows a block that waits. Call it before any element but a count of cycles takes effect. */
void trail_release_block(struct trail *trail);

/* For a branch after which trace may stop before any code at its target has run. */
static inline void trail_announce_target(struct trail *trail, uint64_t address)
{
    trail->target = address;
}

/* What follows does not continue what came before. */
void trail_break(struct trail *trail);

#endif
