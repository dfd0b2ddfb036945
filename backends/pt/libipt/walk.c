#include "backends/pt/libipt/walk.h"

#include "backends/pt/libipt/plan.h"

void walk_begin_segment(struct walk *walk)
{
    walk->state = WALK_OFF;
    walk->region = (struct region){0};
    walk->is_reported = false;
    walk->return_count = 0;
    walk->was_lost = false;
    walk->mapped_time = 0;
    table_free(&walk->announced);
    walk->announced = (struct table){0};
}

void walk_free(struct walk *walk)
{
    free(walk->plan.items);
    table_free(&walk->announced);
}

void walk_forget_calls(struct walk *walk)
{
    walk->return_count = 0;
}

static void lose(struct walk *walk, enum td_cause cause)
{
    walk->state = WALK_LOST;
    walk->loss = cause;
    walk->was_lost = true;
    walk_forget_calls(walk);
}

static struct td_item *report(struct walk *walk, enum td_cause cause, uint64_t address, const char *message,
                              const char *advice)
{
    const struct td_image *image = places_region(walk->job->places, walk->timeline->moment, address).image;
    struct td_item *item = emit_error(walk->job, walk->offset, cause, message, advice);
    item_set(item, TD_ERROR_ADDRESS, address);
    if (image && !walk->in_guest) {
        item->values[TD_ERROR_DSO].image = image;
        item->present |= BIT(TD_ERROR_DSO);
    }
    lose(walk, cause);
    return item;
}

void walk_mismatch(struct walk *walk, const char *trace_has)
{
    struct td_item *item =
        report(walk, TD_CAUSE_DAMAGED, walk->ip, "the trace does not match the code",
               walk->setup->has_cpu ? "check that the binary is the one that ran, and does not patch itself"
                                    : "check the binary, and name the CPU for its errata: --set cpu=6/85/4");
    item_set_text(item, TD_ERROR_DETAIL, job_format_text(walk->job, "the trace has %s", trace_has));
}

static void report_missing(struct walk *walk)
{
    /* A stay in missing code is one fault, however many of its addresses the trace gives. */
    bool repeats = walk->is_reported && walk->reported == walk->region.image;
    walk->is_reported = true;
    walk->reported = walk->region.image;
    if (!repeats && walk->in_guest && !walk->region.image)
        report(walk, TD_CAUSE_NO_IMAGE, walk->ip, "no code for a guest's address",
               "give the guest's code with --image");
    else if (!repeats)
        flow_missing_code(walk->flow, walk->offset, plan_moment(walk), walk->ip);
    lose(walk, TD_CAUSE_NO_IMAGE);
}

static void report_fault(struct walk *walk, enum code_fault fault)
{
    if (fault == CODE_TOO_NEW)
        report(walk, TD_CAUSE_NO_BACKEND, walk->ip, "an APX or AVX512-FP16 instruction needs libipt 2.2",
               "install libipt 2.2 or later");
    else if (fault == CODE_BAD_INSN)
        report(walk, TD_CAUSE_DAMAGED, walk->ip, "an instruction cannot be decoded",
               "check that the binary is the one that ran");
    else
        report_missing(walk);
}

/* The kernel hands over to the next thread in __switch_to. Without its symbols, time alone must do. */
static bool reaches_switch(struct walk *walk, uint64_t address)
{
    static const char *const names[] = {"__switch_to", "finish_task_switch"};
    if (!is_kernel_address(address))
        return false;
    const struct place *place = places_resolve(walk->job->places, plan_moment(walk), address);
    if (!(place->present & BIT(TD_PLACE_SYMBOL)))
        return true;
    const struct td_text *symbol = place->values[TD_PLACE_SYMBOL].text;
    const char *suffix = memchr(symbol->data, '.', symbol->size);
    size_t size = suffix ? (size_t)(suffix - symbol->data) : symbol->size;
    for (size_t index = 0; index < COUNT_OF(names); index++)
        if (size == strlen(names[index]) && !memcmp(symbol->data, names[index], size))
            return true;
    return false;
}

static void announce_mapping(struct walk *walk, uint64_t address)
{
    struct region region = places_region(walk->job->places, plan_moment(walk), address);
    struct table_key key = {region.file_offset, region.mapping_start};
    if (region.record_type && !table_find(&walk->announced, sizeof key, key) &&
        table_add(&walk->announced, sizeof key, key))
        flow_sideband(walk->flow, walk->offset, region.record_type, region.file_offset);
}

static void show_branch(struct walk *walk, uint64_t from, uint64_t to, enum td_branch_kind kind)
{
    if (walk->job->levels & TD_LEVEL_BRANCH)
        flow_branch(walk->flow, walk->offset, plan_moment(walk), from, to, kind);
}

static void push_return(struct walk *walk, const struct step *call)
{
    walk->returns[++walk->return_top % RETURN_STACK_SIZE] = call->address + call->block->size;
    walk->return_count += walk->return_count < RETURN_STACK_SIZE;
}

static uint64_t pop_return(struct walk *walk)
{
    if (!walk->return_count)
        return NO_ADDRESS;
    walk->return_count--;
    return walk->returns[walk->return_top-- % RETURN_STACK_SIZE];
}

static void emit_step(struct walk *walk, const struct step *step)
{
    uint32_t levels = walk->job->levels;
    if (UNLIKELY(timeline_switch_is_due(walk->timeline)) && reaches_switch(walk, step->address))
        timeline_switch(walk->timeline, walk->offset, true);
    if (UNLIKELY(levels & TD_LEVEL_PERF_RECORD))
        announce_mapping(walk, step->address);
    if (levels & (FLOW_LEVELS & ~TD_LEVEL_BRANCH))
        flow_block(walk->flow, walk->offset, plan_moment(walk),
                   &(struct block){step->address, step->last, step->count, walk->isa});
    struct x86_insn last = step->block->last;
    if (step->count < step->block->count || (last.exit != X86_JUMP && last.exit != X86_CALL))
        return;
    /* A call to the next instruction only reads its own address, and the hardware does not count it. */
    if (last.exit == X86_CALL && last.displacement)
        push_return(walk, step);
    show_branch(walk, step->last, step->next, last.exit == X86_CALL ? TD_BRANCH_CALL : TD_BRANCH_JUMP);
}

void walk_emit_plan(struct walk *walk)
{
    if (walk->state != WALK_ON)
        return;
    ARRAY_EACH (step, walk->plan) {
        if (step->count) {
            emit_step(walk, step);
            walk->is_reported = false;
        }
        walk->ip = step->next;
    }
}

static void report_spin(struct walk *walk)
{
    walk_emit_plan(walk);
    report(walk, TD_CAUSE_DAMAGED, walk->ip, "the code spins in a loop that leaves no trace",
           "the trace cannot tell how many times it went round");
}

const struct step *walk_plan(struct walk *walk, enum walk_goal goal, uint64_t address)
{
    if (walk->state != WALK_ON)
        return NULL;
    enum code_fault fault;
    switch (plan_make(walk, goal, address, &fault)) {
    case PLAN_REACHED:
        return ARRAY_LAST(walk->plan);
    case PLAN_NEEDS_TRACE:
        walk_mismatch(walk, goal == TO_PTWRITE ? "a PTWRITE that the code does not lead to"
                                               : "an address that the code does not lead to");
        break;
    case PLAN_TOO_LONG:
        walk_mismatch(walk, "nothing for millions of instructions");
        break;
    case PLAN_SPINS:
        report_spin(walk);
        break;
    case PLAN_FAULT:
        walk_emit_plan(walk);
        report_fault(walk, fault);
        break;
    case PLAN_NO_MEMORY:
        job_fail(walk->job, TD_NO_MEMORY, OUT_OF_MEMORY);
        walk->state = WALK_OFF;
        break;
    }
    return NULL;
}

bool walk_can_reach(struct walk *walk, uint64_t address)
{
    enum code_fault fault;
    return plan_make(walk, TO_ADDRESS, address, &fault) == PLAN_REACHED;
}

void walk_end(struct walk *walk)
{
    enum code_fault fault;
    if (walk->state != WALK_ON)
        return;
    if (plan_fault_at(walk, walk->ip) == CODE_MISSING)
        report_missing(walk);
    else if (plan_make(walk, TO_DECISION, NO_ADDRESS, &fault) == PLAN_SPINS)
        report_spin(walk);
}

void walk_jump(struct walk *walk, uint64_t address)
{
    if (walk->in_guest != walk->next_in_guest)
        walk->region = (struct region){0};
    walk->isa = walk->next_isa;
    walk->in_guest = walk->next_in_guest;
    walk->ip = address;
    walk->state = address != NO_ADDRESS && walk->job->levels & FLOW_LEVELS ? WALK_ON : WALK_OFF;
}

void walk_transfer(struct walk *walk, uint64_t from, uint64_t to, enum td_branch_kind kind)
{
    if (from != NO_ADDRESS || to != NO_ADDRESS)
        show_branch(walk, from, to, kind);
    walk_jump(walk, to);
}

void walk_resume(struct walk *walk, uint64_t address)
{
    if (walk->state != WALK_LOST || address == NO_ADDRESS)
        return;
    walk_jump(walk, address);
    enum code_fault fault = plan_fault_at(walk, address);
    if (fault == CODE_SOUND)
        show_branch(walk, NO_ADDRESS, address, TD_BRANCH_UNKNOWN);
    else
        report_fault(walk, fault);
}

void walk_take_outcome(struct walk *walk, bool taken)
{
    const struct step *step = ARRAY_LAST(walk->plan);
    bool returns = step->block->last.exit == X86_RETURN;
    if (returns && !taken) {
        walk_mismatch(walk, "a branch not taken, where the code returns");
        return;
    }
    walk_emit_plan(walk);
    if (!taken)
        return;
    uint64_t target = returns ? pop_return(walk) : plan_target(walk, step);
    if (target != NO_ADDRESS) {
        show_branch(walk, step->last, target, returns ? TD_BRANCH_RETURN : TD_BRANCH_CONDITIONAL);
        walk->ip = target;
    } else if (walk->was_lost) {
        report(walk, walk->loss, step->last, "a return goes to a call that could not be decoded",
               "mend the errors before it, or record with noretcomp=1");
    } else {
        report(walk, TD_CAUSE_DAMAGED, step->last, "a compressed return has no call", NULL);
    }
}

/* Keeps the stack of calls as the hardware does, for a decision that came with an address or ended tracing.
 */
static enum td_branch_kind take_decision(struct walk *walk, const struct step *step)
{
    switch (step->block->last.exit) {
    case X86_CONDITIONAL:
        return TD_BRANCH_CONDITIONAL;
    case X86_RETURN:
        pop_return(walk);
        return TD_BRANCH_RETURN;
    case X86_INDIRECT_CALL:
        push_return(walk, step);
        return TD_BRANCH_CALL;
    case X86_INDIRECT_JUMP:
        return TD_BRANCH_INDIRECT;
    case X86_SYSCALL:
        return TD_BRANCH_SYSCALL;
    case X86_INTERRUPT:
        return TD_BRANCH_EXCEPTION;
    case X86_INTERRUPT_RETURN:
        return TD_BRANCH_EXCEPTION_RETURN;
    default:
        return TD_BRANCH_FAR;
    }
}

void walk_take_target(struct walk *walk, uint64_t target)
{
    const struct step *step = ARRAY_LAST(walk->plan);
    walk_emit_plan(walk);
    enum td_branch_kind kind = take_decision(walk, step);
    if (UNLIKELY(timeline_switch_is_due(walk->timeline)) && step->block->last.exit >= X86_SYSCALL &&
        !is_kernel_address(target))
        timeline_switch(walk->timeline, walk->offset, true);
    walk_transfer(walk, step->last, target, kind);
    if (target == NO_ADDRESS)
        report(walk, TD_CAUSE_DAMAGED, step->last, "a TIP packet has no address", NULL);
}

void walk_take_disable(struct walk *walk, uint64_t target)
{
    const struct step *step = ARRAY_LAST(walk->plan);
    enum x86_exit exit = step->count == step->block->count ? step->block->last.exit : X86_NEXT;
    if (exit == X86_CONDITIONAL && target == NO_ADDRESS && !walk->setup->filter_count) {
        walk_mismatch(walk, "the end of tracing, where the code has a conditional branch");
        return;
    }
    walk_emit_plan(walk);
    bool falls_out = exit < X86_JUMP || (exit == X86_CONDITIONAL && target != plan_target(walk, step));
    if (falls_out)
        show_branch(walk, step->last, NO_ADDRESS, TD_BRANCH_UNKNOWN);
    else if (exit >= X86_CONDITIONAL)
        show_branch(walk, step->last, target, take_decision(walk, step));
}
