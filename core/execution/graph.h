/* The graph of the code that has run: blocks, and the branches between them.
 *
 * A backend decodes each block once, and finds it again by its address. Symbols, lines and disassembly hang
 * on a block or a branch, and are worked out when an item first needs them. Items show addresses, and so does
 * disassembly, so a block belongs to its image at one address: processes share it if they map it there. */
#ifndef EXECUTION_GRAPH_H
#define EXECUTION_GRAPH_H

#include "core/execution/code_regions.h"
#include "core/execution/isa.h"

/* What blocks and branches start with. Flow is a row of these. */
struct flow_step {
    uint64_t times; /* that it ran and that no item has told yet */
    /* Of a block's first and last byte, or a branch's two ends. NULL for an end outside the trace. */
    struct code_region *regions[2];
    struct legs *legs; /* what it does to a call stack; NULL until that is needed */
    bool is_branch;
};

/* What a backend says of a block. */
struct block_shape {
    uint64_t address;
    uint64_t target; /* of a direct branch that ends it */
    uint32_t size, count;
    uint32_t variant; /* tells apart the blocks that start at one address, such as by instruction set */
    uint8_t isa;
    uint8_t last_size;
    uint8_t exit;     /* the backend's own word for how it ends */
    uint8_t it_state; /* T32 only: at its start; see t32.h */
};

/* Instructions that lie side by side, start in one region, and run in turn. */
struct block {
    struct flow_step step;
    struct block_shape is;
    struct block *successors[2]; /* those last seen after it: next in memory, and elsewhere */
    struct branch *branch;       /* the first that was seen after it */
    struct insn *insns;          /* NULL until an item needs them */
    uint8_t sizes[];             /* of each instruction, unless they are all 4 bytes long */
};

struct branch_shape {
    uint64_t from, to; /* either may be NO_ADDRESS */
    uint8_t kind;      /* a td_branch_kind */
    uint8_t exception; /* a td_exception plus one, or 0 */
    uint8_t size;      /* of the instruction at `from`, if that is what branched; else 0 */
    uint8_t isa;       /* of the code at `from` */
};

struct branch {
    struct flow_step step;
    struct branch_shape is;
    struct branch_fields *fields; /* NULL until an item needs them */
};

/* Zero it to start. */
struct graph {
    struct table blocks, branches;
    struct arena arena;
    size_t size;              /* bytes in use */
    struct block *last_found; /* whose links are tried first */
};

static inline bool flow_step_is_assumed(const struct flow_step *step)
{
    return (step->regions[0] ? step->regions[0] : step->regions[1])->region.is_assumed;
}

static inline uint64_t block_end(const struct block *block)
{
    return block->is.address + block->is.size;
}

/* The address of its last instruction. */
static inline uint64_t block_last(const struct block *block)
{
    return block_end(block) - block->is.last_size;
}

static inline bool isa_has_one_size(enum isa isa)
{
    return isa == ISA_A64 || isa == ISA_A32;
}

static inline unsigned block_insn_size(const struct block *block, uint32_t index)
{
    return isa_has_one_size(block->is.isa) ? 4 : block->sizes[index];
}

/* Memory that lasts as long as the graph. This and the calls that add are NULL when memory runs out. */
void *graph_allocate(struct graph *graph, size_t size);

/* NULL if there is none yet. */
struct block *graph_find_block(struct graph *graph, const struct code_region *region, uint64_t address,
                               uint32_t variant);

/* It takes the place of any with the same region, address and variant. */
struct block *graph_add_block(struct graph *graph, struct code_region *const regions[2],
                              const struct block_shape *shape, const uint8_t *sizes);

/* Finds or adds. `before` is the block that ran last, or NULL. */
struct branch *graph_branch(struct graph *graph, struct block *before, struct code_region *const regions[2],
                            const struct branch_shape *shape);

void graph_free(struct graph *graph);

#endif
