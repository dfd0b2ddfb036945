#include "backends/pt/libipt/plan.h"

/* No real code runs this far on no trace, but a stray address in a stretch of zeros would. */
enum { MAX_PLAN_INSNS = 1 << 22 };

static const struct code_block missing_block = {.fault = CODE_MISSING};

static void find_region(struct walk *walk, uint64_t address)
{
    struct places *places = walk->job->places;
    struct moment moment = plan_moment(walk);
    struct region region = places_region(places, moment, address);
    /* The trace's time lags. If code runs where nothing is mapped yet, the time of the mapping has come. */
    while (!region.image && region.until != NO_TIME && region.until <= walk->timeline->horizon &&
           region.until > moment.time && !walk->in_guest) {
        moment.time = region.until;
        struct region later = places_region(places, moment, address);
        if (later.image) {
            walk->mapped_time = moment.time;
            region = later;
        }
        region.until = later.until;
    }
    if (walk->in_guest && region.record_type)
        region.image = NULL; /* it is the host's */
    walk->region = region;
    walk->region_pid = moment.pid;
}

static ALWAYS_INLINE const struct code_block *block_at(struct walk *walk, uint64_t address)
{
    struct moment moment = plan_moment(walk);
    const struct region *region = &walk->region;
    if (UNLIKELY(!region_holds(region, address, &moment) || moment.pid != walk->region_pid)) {
        find_region(walk, address);
        moment = plan_moment(walk);
    }
    if (UNLIKELY(!region->image))
        return &missing_block;
    return code_block_at(walk->code, walk->job->places, moment, region, address, walk->isa);
}

enum code_fault plan_fault_at(struct walk *walk, uint64_t address)
{
    const struct code_block *block = block_at(walk, address);
    return block ? block->fault : CODE_SOUND;
}

/* Shortens a step to end just before `address`, if an instruction other than its first starts there. */
static bool stop_inside(struct step *step, uint64_t address)
{
    if (address - step->address >= step->block->size)
        return false;
    uint64_t start = step->address;
    for (uint32_t index = 0; start < address; start += step->block->sizes[index++]) {
        if (start + step->block->sizes[index] == address) {
            *step = (struct step){step->block, step->address, start, address, index + 1};
            return true;
        }
    }
    return false;
}

/* Erratum SKL014: a direct branch out of the filters may turn tracing off without giving its target. */
static bool leaves_filters(struct walk *walk, uint64_t target)
{
    if (!walk->setup->filter_count)
        return false;
    struct region region = places_region(walk->job->places, plan_moment(walk), target);
    return pt_filters_exclude(walk->setup, &region, target);
}

static ALWAYS_INLINE bool meets_goal(struct walk *walk, struct step *step, enum walk_goal goal,
                                     uint64_t address)
{
    enum x86_exit exit = step->block->last.exit;
    switch (goal) {
    case TO_DECISION:
        return exit >= X86_CONDITIONAL;
    case TO_PTWRITE:
        return exit == X86_PTWRITE && (address == NO_ADDRESS || address == step->last);
    case TO_ADDRESS:
        return stop_inside(step, address) || (exit < X86_CONDITIONAL && step->next == address);
    case TO_DISABLE:
        if (address != NO_ADDRESS)
            return stop_inside(step, address) || exit >= X86_CONDITIONAL || step->next == address;
        return exit >= X86_CONDITIONAL || exit == X86_LOAD_CR3 ||
               (exit >= X86_JUMP && leaves_filters(walk, step->next));
    }
    return false;
}

/* The plan ends in a loop of `period` steps. Keeps it up to the end of the first time round. */
static void keep_one_round(struct walk *walk, size_t period)
{
    const struct step *steps = walk->plan.items;
    size_t entry = 0;
    while (steps[entry].address != steps[entry + period - 1].next)
        entry++;
    walk->plan.count = entry + period;
}

enum plan_result plan_make(struct walk *walk, enum walk_goal goal, uint64_t address, enum code_fault *fault)
{
    uint64_t ip = walk->ip;
    walk->plan.count = 0;
    if (goal == TO_ADDRESS && ip == address)
        return ARRAY_PUSH(walk->plan, (struct step){&missing_block, ip, ip, ip, 0}) ? PLAN_REACHED
                                                                                    : PLAN_NO_MEMORY;
    /* A loop is found by coming back to a step that is moved on at each power of two. */
    for (size_t landmark = 0, insns = 0;;) {
        const struct code_block *block = block_at(walk, ip);
        if (UNLIKELY(!block || !ARRAY_RESERVE(walk->plan, walk->plan.count + 1)))
            return PLAN_NO_MEMORY;
        *fault = block->fault;
        if (UNLIKELY(block->fault != CODE_SOUND))
            return PLAN_FAULT;
        uint64_t end = ip + block->size;
        struct step *step = &walk->plan.items[walk->plan.count++];
        *step = (struct step){block, ip, end - block->last.size, end, block->count};
        if (block->last.exit == X86_JUMP || block->last.exit == X86_CALL)
            step->next = plan_target(walk, step);
        if (meets_goal(walk, step, goal, address))
            return PLAN_REACHED;
        if (block->last.exit >= X86_CONDITIONAL)
            return PLAN_NEEDS_TRACE;
        if (UNLIKELY((insns += block->count) > MAX_PLAN_INSNS))
            return PLAN_TOO_LONG;
        ip = step->next;
        if (UNLIKELY(ip == walk->plan.items[landmark].address)) {
            keep_one_round(walk, walk->plan.count - landmark);
            return PLAN_SPINS;
        }
        if (walk->plan.count > 2 * landmark)
            landmark = walk->plan.count;
    }
}
