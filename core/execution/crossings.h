/* Flow as call stacks need it: the points at which it crosses from one function to another, and the number of
 * instructions in between.
 *
 * What a branch or a block amounts to is worked out once, and kept in the graph. Each crossing becomes an
 * item of a kind that never reaches a sink, and the instructions that follow are added to that item for as
 * long as it is the batch's last and the context stays the same. Otherwise they start a new item, which falls
 * into the function that flow is already in. So the items depend on the cuts, but what they say does not. */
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
    CROSS_SYSCALL,
    CROSS_EXCEPTION,
    CROSS_EXCEPTION_RETURN,
};

struct crossing {
    struct location to, from;
    uint8_t type;
    uint8_t size, isa, exception; /* as in its branch_shape */
    bool lacks_code;              /* at `to` */
    bool starts_program;          /* `to` is an ELF file's entry point */
};

extern const struct td_kind crossing_kind;

/* Its values are in this layout. */
struct crossing_values {
    const struct crossing *crossing;
    uint64_t count;        /* of the instructions after it */
    uint64_t last_offset;  /* in the stream, of the last of those */
    uint64_t last_address; /* likewise in memory */
};

/* Emits what the steps amount to, with the tracker's context. */
void crossings_list(struct graph *graph, struct tracker *tracker, uint64_t offset,
                    struct flow_step *const *steps, size_t count);

/* The same in two parts, so that a block's instructions can come between its crossings. The first is false if
 * the job has failed. The second emits the crossing at an address, if there is one. */
bool crossings_describe(struct graph *graph, struct job *job, struct flow_step *step);
void crossings_list_at(struct tracker *tracker, uint64_t offset, const struct flow_step *step,
                       uint64_t address);

#endif
