#include "core/calls/resuming.h"
#include "core/calls/unwinding.h"

/* Whether flow that goes on at an address takes up just where it was interrupted. */
static bool resumes(const struct interruption *interruption, uint64_t address)
{
    enum { SHORT_SYSCALL = 2, ARM_INSN = 4, LONGEST_INSN = 15 };
    const struct crossing *crossing = &interruption->crossing;
    uint64_t distance = address - crossing->from.address;
    switch (crossing->type) {
    case CROSS_CALL:
        return distance == crossing->size;
    case CROSS_SYSCALL: /* one that is restarted runs again */
        return !distance || distance == SHORT_SYSCALL || distance == ARM_INSN;
    case CROSS_EXCEPTION: /* a trap goes on after its instruction, as does what the kernel emulates */
        if (!distance || crossing_is_exception(crossing, TD_EXCEPTION_IRQ))
            return !distance;
        return crossing->size ? distance == crossing->size : crossing->exception && distance == ARM_INSN;
    default:
        return crossing->isa == ISA_A64 ? distance == ARM_INSN : distance - 1 < LONGEST_INSN;
    }
}

static bool is_in_same_function(const struct interruption *interruption, const struct location *at)
{
    const struct scope *function = at->scope->function;
    return scope_has_bounds(function) && interruption->crossing.from.scope->function == function;
}

static bool enters_kernel(const struct interruption *interruption)
{
    return interruption->crossing.type == CROSS_SYSCALL || interruption->crossing.type == CROSS_EXCEPTION;
}

static void end_interruption(const struct rules *rules, struct stack *stack,
                             const struct interruption *interruption)
{
    if (rules->report && !interruption->has_signal)
        rules->report(rules->context, stack, interruption, NULL);
    stack_pop(stack, interruption->frame, TD_CALL_RETURN);
}

/* Whether nothing lies between an interruption and a frame index but what runs on its behalf: a signal's
 * handler, or the trampoline that has taken that one's place. */
static bool is_served_by(const struct stack *stack, const struct interruption *interruption, size_t end)
{
    return interruption->has_signal && stack->frames.items[end - 1].owner == interruption->frame + 1;
}

/* The interruption by which flow entered the kernel that it now leaves, or NULL. */
static struct interruption *ended_kernel_entry(const struct stack *stack, const struct location *at)
{
    const struct call_frame *top = stack_top(stack);
    struct interruption *entry = is_in_upper_half(at->address) ? NULL : stack_kernel_entry(stack);
    if (!entry)
        return NULL;
    if (top->type == FRAME_UNKNOWN)
        return top->owner == entry->frame + 1 ? entry : NULL;
    const struct location *left = top->type == FRAME_INTERRUPTION ? &top->site : &top->entry;
    return is_in_upper_half(left->address) ? entry : NULL;
}

/* The interruption that flow now comes back from, or NULL. */
static struct interruption *pending_interruption(const struct stack *stack, const struct crossing *crossing)
{
    struct interruption *entry = ended_kernel_entry(stack, &crossing->to);
    if (entry)
        return entry;
    bool ends_last = crossing->type == CROSS_EXCEPTION_RETURN || stack_top(stack)->type == FRAME_INTERRUPTION;
    return ends_last ? ARRAY_LAST(stack->interruptions) : NULL;
}

/* Whether flow only goes on in the top function, after a pause in its trace. */
static bool goes_on(const struct stack *stack, const struct location *at)
{
    const struct call_frame *top = stack_top(stack);
    return frame_function_of(top) == at->scope->function && !stack->is_absent &&
           (!location_is_function_start(at) || stack->position != stack->crossing_position ||
            top->entry.address == at->address);
}

/* Flow comes back from code that was not traced, or could not be read. */
static void reappear(const struct rules *rules, struct stack *stack, const struct location *at)
{
    const struct call_frame *top = stack_top(stack);
    const struct call_frame *callee = stack_absent_callee(stack, top);
    const struct interruption *last = ARRAY_LAST(stack->interruptions);
    bool was_away =
        stack->is_absent || top->type == FRAME_UNKNOWN || stack->position == stack->crossing_position;
    uint32_t traits = frame_function_of(top) ? top->entry.scope->traits : 0;
    size_t frame;
    if (was_away && !goes_on(stack, at) &&
        (traits & SCOPE_SWAPS_STACKS || (traits & SCOPE_UNWINDS && location_is_function_start(at)))) {
        leave_stack(rules, stack, at);
    } else if (was_away && callee && callee->return_address == at->address) {
        stack->absences++;
        stack_pop(stack, callee->owner, TD_CALL_RETURN);
    } else if (was_away && last && callee && is_served_by(stack, last, callee->owner + 1) &&
               resumes(last, at->address)) {
        end_interruption(rules, stack, last);
    } else if (goes_on(stack, at)) {
        return;
    } else if (was_away && location_is_function_start(at)) {
        stack->absences++;
        stack_push_above_unknown(stack, at, TD_CALL_CALLBACK);
    } else if (was_away && find_jump_target(stack, at->address, &frame) == FRAME_FOUND &&
               longjmp_is_traceable(stack)) {
        unwind_to(stack, frame);
    } else {
        lose_track(rules, stack, at);
    }
}

/* Each of these four is false, with the stack as it was, if it does not explain where flow is now. */

static bool return_from_signal(const struct rules *rules, struct stack *stack,
                               const struct interruption *system_call, const struct location *at)
{
    if (system_call->crossing.type != CROSS_SYSCALL || system_call == stack->interruptions.items)
        return false;
    const struct interruption *signalled = system_call - 1;
    if (!is_served_by(stack, signalled, system_call->frame) ||
        !(resumes(signalled, at->address) || is_in_same_function(signalled, at)))
        return false;
    end_interruption(rules, stack, signalled);
    return true;
}

static bool return_in_place(const struct rules *rules, struct stack *stack,
                            const struct interruption *interruption, const struct crossing *crossing)
{
    if (!resumes(interruption, crossing->to.address))
        return false;
    bool reappears = interruption->was_absent && !crossing->lacks_code;
    end_interruption(rules, stack, interruption);
    if (reappears && stack->frames.count) {
        stack->is_absent = true;
        reappear(rules, stack, &crossing->to);
        stack->is_absent = false;
    }
    return true;
}

static bool may_start_handler(const struct rules *rules, const struct interruption *interruption,
                              const struct location *at)
{
    return rules->has_signals && location_is_function_start(at) && !is_in_upper_half(at->address) &&
           !crossing_is_exception(&interruption->crossing, TD_EXCEPTION_DEBUG_HALT);
}

static bool enter_handler(const struct rules *rules, struct stack *stack, struct interruption *interruption,
                          const struct location *at)
{
    if (!may_start_handler(rules, interruption, at))
        return false;
    stack_pop(stack, interruption->frame + 1, TD_CALL_RETURN);
    interruption->has_signal = true;
    if (rules->report)
        rules->report(rules->context, stack, interruption, at);
    stack_push(stack, at, TD_CALL_SIGNAL, NULL, NO_ADDRESS);
    return true;
}

/* The kernel mends its own faults by going on elsewhere in the function. */
static bool return_to_fixup(const struct rules *rules, struct stack *stack,
                            const struct interruption *interruption, const struct crossing *crossing)
{
    if (crossing->type != CROSS_EXCEPTION_RETURN || !is_in_upper_half(crossing->to.address) ||
        !is_in_same_function(interruption, &crossing->to))
        return false;
    end_interruption(rules, stack, interruption);
    return true;
}

/* A handler's trampoline, which nothing calls, only loads the system call's number and makes it. */
static bool may_be_sigreturn(const struct stack *stack, const struct interruption *interruption)
{
    enum { TRAMPOLINE_INSNS = 2 };
    const struct call_frame *frame = &stack->frames.items[interruption->frame],
                            *caller = stack_below(stack, frame);
    return interruption->crossing.type == CROSS_SYSCALL && caller && caller->return_address == NO_ADDRESS &&
           frame->position - caller->position <= TRAMPOLINE_INSNS;
}

/* False if the interruption does not explain where flow is now. */
static bool come_back(const struct rules *rules, struct stack *stack, struct interruption *interruption,
                      const struct crossing *crossing)
{
    if (return_from_signal(rules, stack, interruption, &crossing->to) ||
        return_in_place(rules, stack, interruption, crossing))
        return true;
    return enters_kernel(interruption) && !crossing->starts_program &&
           !may_be_sigreturn(stack, interruption) &&
           (enter_handler(rules, stack, interruption, &crossing->to) ||
            return_to_fixup(rules, stack, interruption, crossing));
}

/* perf stops a task's trace some calls below the scheduler, and starts it again below others, perhaps in the
 * very same function. Only the scheduler's own frame, and those beneath it, have stayed. */
static bool restart_in_scheduler(const struct rules *rules, struct stack *stack, const struct location *at)
{
    enum { SCHEDULER_FRAMES = 32 };
    if (!is_in_upper_half(at->address) || at->scope->function->traits & SCOPE_SWITCHES)
        return false;
    const struct call_frame *frame = stack_top(stack);
    for (size_t i = 0; i < SCHEDULER_FRAMES && (frame = stack_below(stack, frame)); i++) {
        if (frame->type != FRAME_FUNCTION || !(frame->entry.scope->traits & SCOPE_SWITCHES))
            continue;
        rules->lose(rules->context, stack, frame->owner + 1);
        stack->absences++;
        stack_push_above_unknown(stack, at, TD_CALL_OPEN);
        return true;
    }
    return false;
}

/* An exception returns, and the stack has none that explains it. `interruption` may be NULL. */
static void return_from_unseen_exception(const struct rules *rules, struct stack *stack,
                                         const struct interruption *interruption, const struct location *at)
{
    if (!interruption && scope_has_bounds(at->scope->function) &&
        frame_function_of(stack_top(stack)) == at->scope->function)
        return;
    /* The trace began in its handler. */
    if (!interruption && !location_is_function_start(at) && rules->has_signals &&
        stack->frames.items[0].return_address == NO_ADDRESS)
        stack_return_to_caller(stack, at);
    else
        lose_track(rules, stack, at);
}

/* The trace starts, and not where it stopped. `interruption` may be NULL. */
static void start_elsewhere(const struct rules *rules, struct stack *stack,
                            const struct interruption *interruption, const struct location *at)
{
    if (stack->may_have_returned || (interruption && enters_kernel(interruption))) {
        lose_track(rules, stack, at);
        return;
    }
    if (interruption && interruption->crossing.type == CROSS_CALL) {
        /* The callee is not traced, and calls back. */
        uint64_t return_address = interruption->crossing.from.address + interruption->crossing.size;
        stack_pop(stack, interruption->frame, TD_CALL_RETURN);
        stack_push_unknown(stack);
        stack_top(stack)->return_address = return_address;
    } else if (interruption) {
        stack_pop(stack, interruption->frame, TD_CALL_LOST);
        stack->is_absent = true;
    }
    reappear(rules, stack, at);
}

bool resume_by_jump(const struct rules *rules, struct stack *stack, const struct location *at)
{
    const struct interruption *last = ARRAY_LAST(stack->interruptions);
    if (!last || last->has_signal || !enters_kernel(last) || !resumes(last, at->address))
        return false;
    end_interruption(rules, stack, last);
    return true;
}

static void find_frames_to_resume(const struct rules *rules, struct stack *stack,
                                  const struct crossing *crossing)
{
    const struct location *at = &crossing->to;
    if (!stack->frames.count) {
        if (!crossing->lacks_code)
            stack_begin(stack, at, crossing->starts_program ? TD_CALL_CALL : TD_CALL_OPEN);
        return;
    }
    bool is_return = crossing->type == CROSS_EXCEPTION_RETURN;
    if (!is_return && !stack->is_absent && restart_in_scheduler(rules, stack, at))
        return;
    struct interruption *interruption = pending_interruption(stack, crossing);
    if ((interruption && come_back(rules, stack, interruption, crossing)) ||
        (crossing->lacks_code && stack->is_absent))
        return;
    if (crossing->starts_program) {
        rules->lose(rules->context, stack, 0);
        stack_begin(stack, at, TD_CALL_CALL);
    } else if (is_return) {
        return_from_unseen_exception(rules, stack, interruption, at);
    } else {
        start_elsewhere(rules, stack, interruption, at);
    }
}

/* ETM's trace of two CPUs can be out of order around an exception, so a handler counts only on the same. */
void end_absent_exception(const struct rules *rules, struct stack *stack, const struct location *at)
{
    const struct interruption *exception = &stack->absent_exception;
    stack->has_absent_exception = false;
    if (resumes(exception, at->address))
        rules->report(rules->context, stack, exception, NULL);
    else if (at->scope && may_start_handler(rules, exception, at) &&
             exception->context.context.cpu == stack->shown.context.context.cpu)
        rules->report(rules->context, stack, exception, at);
}

void resume(const struct rules *rules, struct stack *stack, const struct crossing *crossing)
{
    if (UNLIKELY(stack->has_absent_exception) && !crossing->starts_program)
        end_absent_exception(rules, stack, &crossing->to);
    stack->has_absent_exception = false;
    find_frames_to_resume(rules, stack, crossing);
    /* The thread that called clone comes back to the same place, but has a caller or soon returns to one. */
    if (UNLIKELY(crossing->starts_program | crossing->follows_clone) && stack->frames.count &&
        !stack_top(stack)->owner)
        note_thread_start(stack, crossing->starts_program);
}
