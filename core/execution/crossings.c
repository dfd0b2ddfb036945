#include "core/execution/crossings.h"
#include "core/execution/branch_clues.h"
#include "core/places/images.h"

static void describe_target(struct job *job, struct crossing *crossing, const struct region *region,
                            uint64_t address)
{
    struct code_file file;
    crossing->to = scopes_locate(job->scopes, region, address);
    crossing->lacks_code = !places_code_file(job->places, region, address, &file);
    crossing->starts_program =
        region->image && image_starts_program(image_of(region->image), crossing->to.dso_offset);
}

static struct legs *keep_legs(struct graph *graph, const struct leg *items, size_t count)
{
    struct legs *legs = graph_allocate(graph, sizeof *legs + count * sizeof *items);
    if (legs) {
        legs->count = (uint32_t)count;
        memcpy(legs->items, items, count * sizeof *items);
    }
    return legs;
}

static struct legs *describe_block(struct graph *graph, struct job *job, const struct block *block)
{
    const struct region *region = &block->step.regions[0]->region;
    struct leg leg = {.count = block->is.count, .last_address = block_last(block)};
    describe_target(job, &leg.crossing, region, block->is.address);
    if (!leg.crossing.to.scope)
        return NULL;
    if (!(job->selection->asked.flags & TD_SELECT_SOURCE_LINES) &&
        scopes_locate(job->scopes, region, block_last(block)).scope == leg.crossing.to.scope)
        return keep_legs(graph, &leg, 1);

    ARRAY(struct leg) legs = {0};
    bool fits = true;
    uint64_t address = block->is.address;
    for (uint32_t i = 0; fits && i < block->is.count; address += block_insn_size(block, i++)) {
        const struct scope *scope = scopes_locate(job->scopes, region, address).scope;
        if (!i || scope != leg.crossing.to.scope) {
            leg.count = 0;
            describe_target(job, &leg.crossing, region, address);
            fits = leg.crossing.to.scope && ARRAY_PUSH(legs, leg);
        }
        if (fits) {
            legs.items[legs.count - 1].count++;
            legs.items[legs.count - 1].last_address = address;
        }
    }
    struct legs *kept = fits && legs.count ? keep_legs(graph, legs.items, legs.count) : NULL;
    free(legs.items);
    return kept;
}

/* CROSS_FALL stands for a branch that leaves the stack as it is. */
static enum crossing_type type_of_call(const struct crossing *call)
{
    if (!call->to.scope || location_is_function_start(&call->to))
        return CROSS_CALL;
    if (call->to.address == call->from.address + call->size)
        return CROSS_FALL; /* it only reads its own address */
    const struct scope *function = call->from.scope->function;
    return scope_has_bounds(function) && function == call->to.scope->function ? CROSS_LOCAL_CALL : CROSS_CALL;
}

static enum crossing_type type_of_jump(const struct crossing *jump, bool is_direct)
{
    if (!jump->to.scope)
        return CROSS_STOP;
    const struct scope *function = jump->from.scope->function;
    bool stays = function == jump->to.scope->function && !jump->lacks_code;
    if (is_direct)
        return stays ? CROSS_FALL : CROSS_JUMP;
    /* Arm's 32-bit code returns in many ways that the trace takes for jumps. */
    bool may_return = !scope_has_bounds(function) || jump->isa == ISA_A32 || jump->isa == ISA_T32;
    return stays && !may_return ? CROSS_FALL : CROSS_INDIRECT_JUMP;
}

static enum crossing_type type_of_branch(const struct crossing *branch, enum td_branch_kind kind)
{
    if (!branch->from.scope)
        return CROSS_START;
    switch (kind) {
    case TD_BRANCH_CALL:
        return type_of_call(branch);
    case TD_BRANCH_RETURN:
        return CROSS_RETURN;
    case TD_BRANCH_SYSCALL:
        return CROSS_SYSCALL;
    case TD_BRANCH_EXCEPTION:
        return CROSS_EXCEPTION;
    case TD_BRANCH_EXCEPTION_RETURN:
        return CROSS_EXCEPTION_RETURN;
    default:
        return type_of_jump(branch, kind == TD_BRANCH_JUMP || kind == TD_BRANCH_CONDITIONAL);
    }
}

/* For a return or an indirect jump. Even one that stays in its function can switch between coroutines. The
 * kernel's stacks change with its threads and its exceptions, which are followed by other means. */
static void add_clues(struct job *job, struct crossing *crossing, const struct region *from,
                      const struct region *to)
{
    uint32_t traits = crossing->from.scope->function->traits;
    crossing->may_follow_call = may_follow_call(job->places, to, crossing->to.address, crossing->isa);
    if (is_in_upper_half(crossing->from.address) || crossing->starts_program)
        return;
    enum stack_pointer_change change =
        traits & SCOPE_SWAPS_STACKS
            ? SP_SWAPPED
            : stack_pointer_change_before(job->places, from, &crossing->from, crossing->isa,
                                          crossing->type == CROSS_FALL);
    if (change != SP_KEPT)
        crossing->type =
            change == SP_SWAPPED && !(traits & SCOPE_UNWINDS) ? CROSS_STACK_SWAP : CROSS_LONG_JUMP;
}

/* The instruction after a call may belong to another inlined call than the call itself. */
static const struct scope *scope_of_call_before(struct job *job, const struct region *region,
                                                const struct location *at)
{
    const struct scope *scope =
        at->address > region->first ? scopes_locate(job->scopes, region, at->address - 1).scope : NULL;
    return scope && scope->function == at->scope->function ? scope : at->scope->function;
}

static struct legs *describe_branch(struct graph *graph, struct job *job, const struct branch *branch)
{
    struct code_region *const *regions = branch->step.regions;
    struct leg leg = {{.size = branch->is.size, .isa = branch->is.isa, .exception = branch->is.exception},
                      .last_address = branch->is.to};
    struct crossing *crossing = &leg.crossing;
    if (regions[0])
        crossing->from = scopes_locate(job->scopes, &regions[0]->region, branch->is.from);
    if (regions[1])
        describe_target(job, crossing, &regions[1]->region, branch->is.to);
    if ((regions[0] && !crossing->from.scope) || (regions[1] && !crossing->to.scope))
        return NULL;
    crossing->type = (uint8_t)type_of_branch(crossing, branch->is.kind);
    bool is_indirect = crossing->type == CROSS_INDIRECT_JUMP || branch->is.kind == TD_BRANCH_INDIRECT;
    if (regions[0] && regions[1] && (is_indirect || crossing->type == CROSS_RETURN))
        add_clues(job, crossing, &regions[0]->region, &regions[1]->region);
    if (regions[1] && crossing->type == CROSS_RETURN)
        crossing->caller = scope_of_call_before(job, &regions[1]->region, &crossing->to);
    if (regions[1] && (crossing->type == CROSS_START || crossing->type == CROSS_EXCEPTION_RETURN))
        crossing->follows_clone = follows_clone(job->places, &regions[1]->region, crossing->to.address);
    return keep_legs(graph, &leg, crossing->type != CROSS_FALL);
}

bool crossings_describe(struct graph *graph, struct job *job, struct flow_step *step)
{
    step->legs = step->is_branch ? describe_branch(graph, job, (struct branch *)step)
                                 : describe_block(graph, job, (struct block *)step);
    if (step->legs)
        step->legs->is_assumed = flow_step_is_assumed(step);
    else
        job_fail(job, TD_NO_MEMORY, OUT_OF_MEMORY);
    return step->legs;
}
