/* Finds the way through the code from an address to a goal, as far as that needs no trace. Nothing is shown:
 * the walk takes a route only once the trace has borne it out. */
#ifndef PT_ROUTE_H
#define PT_ROUTE_H

#include "backends/pt/libipt/code.h"

enum route_goal {
    TO_DECISION, /* through the next instruction that needs the trace */
    TO_ADDRESS,  /* up to an address, not through it */
    TO_PTWRITE,
    TO_DISABLE, /* through the instruction that turned tracing off, given the address after it if known */
};

enum route_result {
    ROUTE_FOUND,
    ROUTE_NEEDS_TRACE, /* a decision comes before the goal */
    ROUTE_SPINS,       /* the route goes round the loop once */
    ROUTE_FAULT,       /* the route ends where the code fails */
    ROUTE_TOO_LONG,
};

struct route {
    struct code *code;
    const struct pt_setup *setup;
    ARRAY(struct block *) blocks; /* none, if the start is the goal */
    enum code_fault fault;
};

enum route_result route_find(struct route *route, uint64_t start, enum isa isa, enum route_goal goal,
                             uint64_t address);

static inline const struct block *route_last(const struct route *route)
{
    return route->blocks.items[route->blocks.count - 1];
}

/* Whether tracing can have ended where a route to TO_DISABLE does. A conditional branch ends it only by
 * leaving an address filter. */
static inline bool route_can_disable(const struct route *route, uint64_t target)
{
    return route_last(route)->is.exit != X86_CONDITIONAL || target != NO_ADDRESS ||
           route->setup->filter_count;
}

#endif
