/* Instruction flow, for every format that traces it. A backend says which blocks ran and which branches
 * were taken; this turns them into the shared levels that were asked for. A block's instructions, symbols
 * and disassembly are worked out once and cached. */
#ifndef CORE_FLOW_H
#define CORE_FLOW_H

#include "core/execution/isa.h"
#include "core/execution/sideband.h"
#include "core/execution/tracker.h"

/* Instructions that lie side by side and ran in turn. */
struct block {
    uint64_t first, last; /* the addresses of the first and the last */
    uint32_t count;
    enum isa isa;
};

/* The length of the instruction that starts `code`, or 0 if it cannot be told. Only x86 needs one. */
typedef size_t insn_measurer(void *context, enum isa isa, const uint8_t *code, size_t size);

struct flow;

/* One for each job. NULL when memory runs out. */
struct flow *flow_create(struct job *job, insn_measurer *measure, void *context);
void flow_free(struct flow *flow);

/* Emits the block as insn, range and sample items. `offset` is the place in the stream that they get. */
void flow_block(struct flow *flow, uint64_t offset, struct moment moment, const struct block *block);

/* The same with a tracker's context and moment. The last item of each level gets the cycles that wait. */
void flow_tracked_block(struct flow *flow, struct tracker *tracker, uint64_t offset,
                        const struct block *block);

void flow_branch(struct flow *flow, uint64_t offset, struct moment moment, uint64_t from, uint64_t to,
                 enum td_branch_kind kind);

/* The same for a format that records branches without the flow between them. */
struct td_item *emit_branch(struct job *job, uint64_t offset, struct moment moment, uint64_t from,
                            uint64_t to, enum td_branch_kind kind);

/* Reports that flow reached an address whose code is missing, naming the mapping and its binary. */
void flow_missing_code(struct flow *flow, uint64_t offset, struct moment moment, uint64_t address);

/* With perf records selected, shows that the record at `file_offset` took effect here. */
void flow_sideband(struct flow *flow, uint64_t offset, uint32_t record_type, uint64_t file_offset);

#endif
