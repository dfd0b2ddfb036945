/* Flow as call stacks need it: the points at which it crosses from one function to another, and the number of
 * instructions in between.
 *
 * What a branch or a block amounts to is worked out once, and kept in the graph. */
#ifndef EXECUTION_CROSSINGS_H
#define EXECUTION_CROSSINGS_H

#include "core/execution/graph.h"
#include "core/places/scopes.h"

enum crossing_type {
    CROSS_FALL, /* with no branch */
    CROSS_START,
    CROSS_STOP,
    CROSS_CALL,
    CROSS_LOCAL_CALL, /* into the middle of the same function, as a retpoline makes */
    CROSS_RETURN,
    CROSS_JUMP,
    CROSS_INDIRECT_JUMP,
    CROSS_LONG_JUMP,  /* a return or an indirect jump with a new stack pointer, as longjmp makes */
    CROSS_STACK_SWAP, /* the same after the old one was saved, as by swapcontext */
    CROSS_SYSCALL,
    CROSS_EXCEPTION,
    CROSS_EXCEPTION_RETURN,
};

struct crossing {
    struct location to, from;
    const struct scope *caller; /* for a return: that of the call which returns to `to` */
    uint8_t type;
    uint8_t size, isa, exception; /* as in its branch_shape */
    bool lacks_code;              /* at `to` */
    bool starts_program;          /* `to` is an ELF file's entry point */
    bool follows_clone;           /* for a start or an exception's return: a new thread would begin at `to` */
    bool may_follow_call;         /* for a return or an indirect jump: a call could return to `to` */
};

/* Linux keeps the upper half of a 64-bit address space for itself. */
static inline bool is_in_upper_half(uint64_t address)
{
    return address >> 63;
}

static inline bool crossing_is_exception(const struct crossing *crossing, enum td_exception sort)
{
    return crossing->exception == sort + 1;
}

/* A crossing, and the instructions of one scope that follow it. */
struct leg {
    struct crossing crossing;
    uint32_t count;
    uint64_t last_address;
};

/* A block has one leg for each scope that it passes through. A branch has one, or none if it stays in its
 * function. */
struct legs {
    uint32_t count;
    bool is_assumed;
    struct leg items[];
};

/* Sets a step's `legs`. False if the job has failed. */
bool crossings_describe(struct graph *graph, struct job *job, struct flow_step *step);

#endif
