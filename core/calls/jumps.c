#include "core/calls/jumps.h"
#include "core/calls/resuming.h"
#include "core/calls/unwinding.h"

static void jump(struct stack *stack, const struct location *at)
{
    const struct scope *from = stack_top(stack)->entry.scope, *to = at->scope->function;
    if (from == to)
        return;
    bool is_new_call = location_is_function_start(at) && !scopes_are_related(from, to);
    stack_replace(stack, at, is_new_call ? TD_CALL_TAIL_CALL : TD_CALL_JUMP);
}

/* The kernel's retpolines leave their return to a thunk, which then finds the same target on the stack. */
void jump_directly(struct stack *stack, const struct crossing *crossing)
{
    bool has_local_call = stack_top(stack)->has_local_call;
    jump(stack, &crossing->to);
    if (stack->frames.count)
        stack_top(stack)->has_local_call = has_local_call;
}

static bool is_jump_target(const struct stack *stack, uint64_t address)
{
    size_t frame;
    return find_jump_target(stack, address, &frame) != FRAME_NOT_FOUND;
}

/* Whether a jump into the middle of a function goes on with the top frame's call, as a `switch` does. */
static bool stays_in_call(const struct stack *stack, const struct location *at)
{
    const struct call_frame *top = stack_top(stack);
    const struct scope *from = top->entry.scope, *to = at->scope->function;
    if (from->traits & SCOPE_IS_STUB && to->image == from->image)
        return true; /* it is not yet bound, and leads to the dynamic linker */
    if (!scope_has_bounds(to))
        return !(from->traits & SCOPE_UNWINDS) && !is_jump_target(stack, at->address);
    return to == from || to == top->jumped_from || scopes_are_related(from, to);
}

/* A `switch` can lead into its function's cold part, and so can an exception. Without symbols, only the stack
 * tells them apart: an exception lands in a part that a caller is in already. */
static bool enters_cold_part(const struct stack *stack, const struct scope *to)
{
    enum { UNWINDER_FRAMES = 64 };
    const struct call_frame *frame = stack_top(stack);
    if (!(to->traits & SCOPE_IS_PART) || to->image != frame->entry.scope->image)
        return false;
    for (size_t i = 0; i < UNWINDER_FRAMES && (frame = stack_below(stack, frame)); i++)
        if (frame_function_of(frame) == to)
            return false;
    return true;
}

void jump_indirectly(const struct rules *rules, struct stack *stack, const struct crossing *crossing)
{
    const struct location *at = &crossing->to;
    const struct call_frame *top = stack_top(stack);
    bool is_tail_call = location_is_function_start(at);
    if (!is_tail_call && top->return_address == at->address)
        stack_pop(stack, top->owner, TD_CALL_RETURN);
    else if (is_tail_call || stays_in_call(stack, at) || enters_cold_part(stack, at->scope->function))
        jump(stack, at);
    else if (!resume_by_jump(rules, stack, at))
        unwind(rules, stack, crossing);
}

/* A retpoline calls into itself, and jumps by returning. So does a return thunk, whose target is the frame's
 * way back; if that is not known, its return must be taken for what it is. */
static bool is_retpoline(const struct call_frame *top, const struct location *at)
{
    const struct scope *to = at->scope->function;
    return top->has_local_call && (top->return_address != NO_ADDRESS || location_is_function_start(at) ||
                                   to == top->entry.scope || to == top->jumped_from);
}

/* From a frame whose call was not seen. */
static void return_to_unknown(struct stack *stack, const struct crossing *crossing)
{
    const struct location *at = &crossing->to;
    const struct call_frame *top = stack_top(stack), *below = stack_below(stack, top);
    if (below && below->type == FRAME_UNKNOWN) {
        /* The scheduler never runs twice on one stack, so a return into it finds the frame that is known. */
        const struct call_frame *known = stack_below(stack, below);
        bool rejoins = at->scope->function->traits & SCOPE_SWITCHES && known &&
                       frame_function_of(known) == at->scope->function;
        stack_pop(stack, rejoins ? below->owner : top->owner, TD_CALL_RETURN);
    } else if (below || location_is_function_start(at) || !crossing->may_follow_call) {
        stack_replace(stack, at, TD_CALL_JUMP); /* such as a signal handler's way out, or a trampoline's */
    } else {
        stack_return_to_caller(stack, &(struct location){crossing->caller, at->address, at->dso_offset});
    }
}

/* A thunk drops its own return address, and so returns for its caller too. False if this is no such return.
 */
static bool return_through_thunk(struct stack *stack, uint64_t address)
{
    enum { MOST_DROPPED = 8 };
    const struct call_frame *frame = stack_top(stack);
    for (size_t i = 0; i < MOST_DROPPED && frame && frame->type == FRAME_FUNCTION;
         i++, frame = stack_below(stack, frame))
        if (frame->return_address == address) {
            stack_pop(stack, frame->owner, TD_CALL_RETURN);
            return true;
        }
    return false;
}

/* Where functions have no bounds, a retpoline's local call has made a frame like any other. False if the top
 * frame is no such one. */
static bool leave_unbounded_retpoline(const struct rules *rules, struct stack *stack,
                                      const struct crossing *crossing)
{
    enum { RETPOLINE_INSNS = 2 };
    const struct location *at = &crossing->to;
    const struct call_frame *top = stack_top(stack), *below = stack_below(stack, top);
    if (scope_has_bounds(top->entry.scope) || stack->position - top->position > RETPOLINE_INSNS || !below ||
        below->type != FRAME_FUNCTION)
        return false;
    stack_pop(stack, top->owner, TD_CALL_RETURN);
    if (below->return_address == NO_ADDRESS && !location_is_function_start(at) &&
        scope_has_bounds(at->scope->function))
        lose_track(rules, stack, at);
    else
        jump_indirectly(rules, stack, crossing);
    return true;
}

void return_elsewhere(const struct rules *rules, struct stack *stack, const struct crossing *crossing)
{
    const struct location *at = &crossing->to;
    const struct call_frame *top = stack_top(stack);
    if (is_retpoline(top, at)) {
        jump_indirectly(rules, stack, crossing);
        return;
    }
    bool is_longjmp = top->entry.scope->traits & SCOPE_UNWINDS || is_jump_target(stack, at->address);
    if (!is_longjmp && top->return_address == NO_ADDRESS)
        return_to_unknown(stack, crossing);
    else if (is_longjmp ||
             !(return_through_thunk(stack, at->address) || leave_unbounded_retpoline(rules, stack, crossing)))
        unwind(rules, stack, crossing);
}
