/* Finds the way through the code from the walk's address to a goal. It emits nothing. */
#ifndef PT_PLAN_H
#define PT_PLAN_H

#include "backends/pt/libipt/walk.h"

enum plan_result {
    PLAN_REACHED,
    PLAN_NEEDS_TRACE, /* a decision comes before the goal */
    PLAN_SPINS,       /* the plan goes round the loop once */
    PLAN_FAULT,       /* the plan ends where the code fails */
    PLAN_TOO_LONG,
    PLAN_NO_MEMORY,
};

/* Fills walk->plan. */
enum plan_result plan_make(struct walk *walk, enum walk_goal goal, uint64_t address, enum code_fault *fault);

enum code_fault plan_fault_at(struct walk *walk, uint64_t address);

/* Whose code, and when. */
static inline struct moment plan_moment(const struct walk *walk)
{
    struct moment moment = walk->timeline->moment;
    return moment_at(walk->in_guest ? NO_THREAD : moment.pid, max_u64(moment.time, walk->mapped_time));
}

/* Of the direct branch that ends a step. */
static inline uint64_t plan_target(const struct walk *walk, const struct step *step)
{
    uint64_t target = step->address + step->block->size + (uint64_t)(int64_t)step->block->last.displacement;
    return walk->isa == ISA_X86_64 ? target : (uint32_t)target;
}

#endif
