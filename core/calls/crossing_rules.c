#include "core/calls/crossing_rules.h"
#include "core/calls/jumps.h"
#include "core/calls/resuming.h"
#include "core/calls/unwinding.h"

static void go_absent(struct stack *stack)
{
    stack->absences++;
    stack->is_absent = true;
    stack->scope = NULL;
}

void rules_miss_code(const struct rules *rules, struct stack *stack, uint64_t address)
{
    if (stack->has_absent_exception)
        end_absent_exception(rules, stack, &(struct location){.address = address});
    go_absent(stack);
    if (!rules->hides_returns)
        return;
    if (is_in_upper_half(address) && stack_kernel_entry(stack))
        stack->may_have_returned = true;
    else
        rules->lose(rules->context, stack, 0);
}

/* Gives the stack a top frame that flow can be in. */
static void settle_at(const struct rules *rules, struct stack *stack, const struct crossing *crossing,
                      bool is_unbroken)
{
    const struct location *at = &crossing->to;
    const struct call_frame *top = stack->frames.count ? stack_top(stack) : NULL;
    if (!top || top->type == FRAME_INTERRUPTION || stack->is_absent)
        resume(rules, stack,
               &(struct crossing){*at, .type = CROSS_START, .starts_program = crossing->starts_program});
    else if (top->type == FRAME_UNKNOWN)
        stack_push(stack, at, TD_CALL_OPEN, NULL, NO_ADDRESS);
    else if (top->entry.scope != at->scope->function && !is_unbroken)
        lose_track(rules, stack, at);
    stack->is_absent = stack->may_have_returned = false;
}

void rules_settle(const struct rules *rules, struct stack *stack, const struct crossing *crossing,
                  bool is_unbroken)
{
    const struct location *at = &crossing->to;
    settle_at(rules, stack, crossing, is_unbroken);
    if (stack->frames.count && stack_top(stack)->type != FRAME_FUNCTION)
        stack_push_above_unknown(stack, at, TD_CALL_OPEN);
    if (stack->room->log->is_exhausted)
        return;
    if (stack_top(stack)->entry.scope != at->scope->function)
        stack_replace(stack, at, TD_CALL_JUMP);
    stack_reach(stack, at);
}

static void interrupt(struct stack *stack, const struct crossing *crossing)
{
    stack_push_interruption(stack, crossing);
    if (crossing->to.scope)
        stack_push(stack, &crossing->to,
                   crossing->type == CROSS_SYSCALL ? TD_CALL_SYSCALL : TD_CALL_EXCEPTION, NULL, NO_ADDRESS);
}

/* Where the trace stops at a return, it does not say where to. */
static void return_unseen(struct stack *stack)
{
    const struct call_frame *top = stack_top(stack);
    stack->is_absent = top->return_address == NO_ADDRESS;
    stack_pop(stack, top->owner, TD_CALL_RETURN);
    stack->scope = NULL;
}

/* The top frame is that of the crossing's `from`. */
static ALWAYS_INLINE void leave_by(const struct rules *rules, struct stack *stack,
                                   const struct crossing *crossing)
{
    const struct location *to = &crossing->to;
    struct call_frame *top = stack_top(stack);
    uint64_t next_address = crossing->from.address + crossing->size;
    if (crossing->type == CROSS_CALL)
        top->call_sites |= call_site_bit(next_address);
    if (UNLIKELY(!to->scope)) {
        if (crossing->type == CROSS_RETURN)
            return_unseen(stack);
        else if (crossing->type != CROSS_EXCEPTION_RETURN)
            interrupt(stack, crossing);
        return;
    }
    if (crossing->type == CROSS_CALL)
        stack_push(stack, to, TD_CALL_CALL, &crossing->from, next_address);
    else if (crossing->type == CROSS_RETURN && LIKELY(top->return_address == to->address))
        stack_pop(stack, top->owner, TD_CALL_RETURN);
    else if (crossing->type == CROSS_RETURN)
        return_elsewhere(rules, stack, crossing);
    else if (crossing->type == CROSS_JUMP)
        jump_directly(stack, crossing);
    else if (crossing->type == CROSS_INDIRECT_JUMP)
        jump_indirectly(rules, stack, crossing);
    else if (crossing->type == CROSS_LONG_JUMP || crossing->type == CROSS_STACK_SWAP)
        change_stack_pointer(rules, stack, crossing);
    else if (crossing->type == CROSS_LOCAL_CALL)
        top->has_local_call = true;
    else if (crossing->type == CROSS_EXCEPTION_RETURN)
        resume(rules, stack, crossing);
    else
        interrupt(stack, crossing);
}

/* For a crossing that does not start in the function that flow is known to be in. False if it is dealt with.
 */
static __attribute__((noinline)) bool reach_departure(const struct rules *rules, struct stack *stack,
                                                      const struct crossing *crossing)
{
    if (crossing->type == CROSS_START) {
        resume(rules, stack, crossing);
        stack->is_absent = stack->may_have_returned = false;
        return false;
    }
    if (!stack->is_absent) {
        rules_settle(rules, stack, &(struct crossing){.to = crossing->from}, true);
        return !stack->room->log->is_exhausted;
    }
    /* Code that cannot be read is interrupted like any other. */
    stack->has_absent_exception = false;
    if (crossing->to.scope && stack->frames.count &&
        (crossing->type == CROSS_SYSCALL || crossing->type == CROSS_EXCEPTION)) {
        interrupt(stack, crossing);
        stack->is_absent = false;
    } else if (crossing->type == CROSS_EXCEPTION && !crossing->to.scope && rules->report) {
        stack->absent_exception = stack_describe_interruption(stack, crossing);
        stack->has_absent_exception = true;
    }
    return false;
}

void rules_cross(const struct rules *rules, struct stack *stack, const struct crossing *crossing)
{
    if (LIKELY(stack->scope && crossing->from.scope == stack->scope) ||
        reach_departure(rules, stack, crossing))
        leave_by(rules, stack, crossing);
    stack->crossing_position = stack->position;
    if (UNLIKELY(crossing->lacks_code))
        go_absent(stack);
}
