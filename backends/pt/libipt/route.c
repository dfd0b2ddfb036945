#include "backends/pt/libipt/route.h"

/* No real code runs this far on no trace, but a stray address in a run of zeros would. */
enum { MAX_ROUTE_INSNS = 1 << 22 };

/* Ends the route just before `address`, if that lies inside its last block. */
static bool stop_inside(struct route *route, uint64_t address)
{
    struct block *part = code_block_before(route->code, route_last(route), address);
    if (part)
        route->blocks.items[route->blocks.count - 1] = part;
    return part;
}

/* Erratum SKL014: a direct branch out of the filters may turn tracing off without giving its target. */
static bool leaves_filters(const struct route *route, uint64_t target)
{
    const struct code_region *region =
        route->setup->filter_count ? execution_region(route->code->execution, target) : NULL;
    return region && pt_filters_exclude(route->setup, &region->region, target);
}

static bool meets_goal(struct route *route, enum route_goal goal, uint64_t address)
{
    const struct block *block = route_last(route);
    enum x86_exit exit = block->is.exit;
    uint64_t next = code_next_address(block);
    switch (goal) {
    case TO_DECISION:
        return exit >= X86_CONDITIONAL;
    case TO_PTWRITE:
        return exit == X86_PTWRITE && (address == NO_ADDRESS || address == block_last(block));
    case TO_ADDRESS:
        return stop_inside(route, address) || (exit < X86_CONDITIONAL && next == address);
    case TO_DISABLE:
        if (address != NO_ADDRESS)
            return stop_inside(route, address) || exit >= X86_CONDITIONAL || next == address;
        return exit >= X86_CONDITIONAL || exit == X86_LOAD_CR3 ||
               (exit >= X86_JUMP && leaves_filters(route, next));
    }
    return false;
}

/* The route ends in a loop of `period` blocks. Keeps it up to the end of the first time round. */
static void keep_one_round(struct route *route, size_t period)
{
    struct block *const *blocks = route->blocks.items;
    size_t entry = 0;
    while (blocks[entry]->is.address != code_next_address(blocks[entry + period - 1]))
        entry++;
    route->blocks.count = entry + period;
}

enum route_result route_find(struct route *route, uint64_t start, enum isa isa, enum route_goal goal,
                             uint64_t address)
{
    route->blocks.count = 0;
    if (goal == TO_ADDRESS && start == address)
        return ROUTE_FOUND;

    /* A loop is found by coming back to a block that is moved on at each power of two. */
    uint64_t ip = start;
    for (size_t watched = 0, insns = 0;;) {
        struct block *block;
        route->fault = code_block_at(route->code, ip, isa, &block);
        if (LIKELY(route->fault == CODE_SOUND) && !ARRAY_PUSH(route->blocks, block))
            route->fault = CODE_NO_MEMORY;
        if (UNLIKELY(route->fault != CODE_SOUND))
            return ROUTE_FAULT;
        if (meets_goal(route, goal, address))
            return ROUTE_FOUND;
        if (block->is.exit >= X86_CONDITIONAL)
            return ROUTE_NEEDS_TRACE;
        if (UNLIKELY((insns += block->is.count) > MAX_ROUTE_INSNS))
            return ROUTE_TOO_LONG;
        ip = code_next_address(block);
        if (UNLIKELY(ip == route->blocks.items[watched]->is.address)) {
            keep_one_round(route, route->blocks.count - watched);
            return ROUTE_SPINS;
        }
        if (route->blocks.count > 2 * watched)
            watched = route->blocks.count;
    }
}
