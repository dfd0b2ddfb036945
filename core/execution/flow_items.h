/* Blocks and branches as items of the flow levels: `insn`, `range`, `sample` and `branch`.
 *
 * The fields of a block's instructions, and of a branch, are worked out when it is first listed, and kept in
 * the graph. Later items only point at them, so the job's batch must be flushed before the graph is freed.
 * A `struct lasting_fields` lies just ahead of them. Sums are rare, so their fields are made
 * afresh. */
#ifndef EXECUTION_FLOW_ITEMS_H
#define EXECUTION_FLOW_ITEMS_H

#include "core/execution/crossing_writer.h"
#include "core/execution/disassembler.h"

enum { BLOCK_LEVELS = TD_LEVEL_INSN | TD_LEVEL_RANGE | TD_LEVEL_SAMPLE };

struct flow_items {
    struct job *job;
    struct graph *graph; /* keeps what items point to */
    struct disassembler disassembler;
    struct crossing_writer *crossings; /* NULL unless stacks are followed */
    uint32_t levels;                   /* that are shown */
    uint64_t last_identity;
};

/* Emits each step, with the tracker's context. The cycles that wait there go to the last item of each level
 * if `covers_steps`, and otherwise are left over from earlier, and go to the first. */
void flow_items_list(struct flow_items *items, struct tracker *tracker, uint64_t offset,
                     struct flow_step *const *steps, size_t count, bool covers_steps);

/* The flow levels at which the steps would give an item. */
uint32_t flow_items_levels(struct flow_step *const *steps, size_t count);

/* Emits a step once for all the times that it has run. It has no place in a stream. */
void flow_items_sum(struct flow_items *items, const struct td_full_context *context,
                    const struct flow_step *step);

#endif
