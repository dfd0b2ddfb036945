/* The return addresses that the CPU remembers. A return to the newest of them is traced as one taken outcome,
 * with no address. */
#ifndef PT_CALL_STACK_H
#define PT_CALL_STACK_H

#include "backends/pt/x86.h"
#include "core/execution/graph.h"

/* The hardware keeps 64, and gives an address for any return that it has forgotten. */
enum { CALL_STACK_SIZE = 256 };

/* Depths count from anywhere. The calls that are known lie above the lowest depth reached. */
struct call_depths {
    int64_t now, lowest;
};

struct call_stack {
    struct call_depths depths;
    uint64_t returns[CALL_STACK_SIZE];
};

static ALWAYS_INLINE uint64_t *call_stack_slot(struct call_stack *stack, int64_t depth)
{
    return &stack->returns[(uint64_t)depth % CALL_STACK_SIZE];
}

/* Pushes `address` for a change of 1, and pops for -1, without a branch that would be hard to predict. The
 * depths are the stack's, or a hot loop's copy of them. */
static ALWAYS_INLINE void call_stack_move_at(struct call_stack *stack, struct call_depths *depths, int change,
                                             uint64_t address)
{
    *call_stack_slot(stack, depths->now + 1) = address;
    depths->now += change;
    depths->lowest = depths->now < depths->lowest ? depths->now : depths->lowest;
}

static inline void call_stack_move(struct call_stack *stack, int change, uint64_t address)
{
    call_stack_move_at(stack, &stack->depths, change, address);
}

/* NO_ADDRESS if it is empty. */
static ALWAYS_INLINE uint64_t call_stack_top_at(struct call_stack *stack, const struct call_depths *depths)
{
    return depths->now > depths->lowest ? *call_stack_slot(stack, depths->now) : NO_ADDRESS;
}

static inline uint64_t call_stack_top(struct call_stack *stack)
{
    return call_stack_top_at(stack, &stack->depths);
}

static inline void call_stack_clear(struct call_stack *stack)
{
    stack->depths.lowest = stack->depths.now;
}

/* What running a block does to the stack. A call to the next instruction only reads its own address, and the
 * hardware does not count it. */
static inline int call_stack_change(const struct block *block)
{
    if (block->is.exit == X86_CALL)
        return block->is.target != block_end(block);
    return (block->is.exit == X86_INDIRECT_CALL) - (block->is.exit == X86_RETURN);
}

#endif
