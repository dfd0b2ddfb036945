#include "core/calls/rules.h"
#include "core/places/images.h"

/* A search that does not end in leaving the frames that it passed is kept short, so that time stays linear.
 */
enum { NEAR_FRAMES = 8, SCHEDULER_FRAMES = 32, MOST_COMPARED_FRAMES = 4096, MOST_COMPARED_TARGETS = 256 };

enum { LONGEST_INSN = 15 };

/* The interruption by which user code entered the kernel, or NULL. */
static const struct interruption *kernel_entry(const struct stack *stack)
{
    size_t count = stack->interruptions.count;
    for (size_t i = 1; i <= min_u64(count, NEAR_FRAMES); i++)
        if (!is_in_upper_half(stack->interruptions.items[count - i].crossing.from.address))
            return &stack->interruptions.items[count - i];
    return NULL;
}

/* Flow is at a location, and nothing says how it got there. What the kernel does leaves user frames be. */
static void lose_track(const struct rules *rules, struct stack *stack, const struct location *at)
{
    const struct interruption *entry = is_in_upper_half(at->address) ? kernel_entry(stack) : NULL;
    rules->lose(rules->context, stack, entry ? entry->frame + 1 : 0);
    if (!entry) {
        stack_begin(stack, at, TD_CALL_OPEN);
        return;
    }
    stack_push_unknown(stack);
    stack_push(stack, at, TD_CALL_OPEN, NULL, NO_ADDRESS);
}

/* Leaves the frames above one, with the calls that are inlined into it. */
static void unwind_to(struct stack *stack, size_t index)
{
    size_t above = index + 1;
    while (above < stack->frames.count && stack->frames.items[above].type == FRAME_INLINE)
        above++;
    stack_pop(stack, above, TD_CALL_UNWIND);
}

enum search { NOT_FOUND, FOUND, AMBIGUOUS };

static enum search find_jump_target(const struct stack *stack, uint64_t address, size_t *frame)
{
    size_t count = stack->jump_targets.count, found = 0;
    for (size_t i = 1; i <= min_u64(count, MOST_COMPARED_TARGETS); i++)
        if (stack->jump_targets.items[count - i].address == address) {
            *frame = stack->jump_targets.items[count - i].frame;
            found++;
        }
    return !found ? NOT_FOUND : found == 1 && count <= MOST_COMPARED_TARGETS ? FOUND : AMBIGUOUS;
}

/* Whether an exception that passes through a frame lands at a location. */
static bool lands_at(const struct call_frame *callee, const struct location *at)
{
    const struct location *site = &callee->site;
    uint64_t pad;
    return site->scope && site->scope->function == at->scope->function && at->scope->image &&
           image_landing_pad(image_of(at->scope->image), site->dso_offset, &pad) && pad == at->dso_offset;
}

/* Finds the frame that flow has gone back to. */
static enum search find_frame(const struct stack *stack, const struct location *at, size_t *found)
{
    const struct scope *function = at->scope->function;
    const struct interruption *entry = is_in_upper_half(at->address) ? kernel_entry(stack) : NULL;
    size_t namesakes = 0;
    for (const struct call_frame *callee = stack_top(stack), *frame;
         (frame = stack_below(stack, callee)) && (!entry || frame->owner > entry->frame); callee = frame) {
        if (callee->return_address == at->address || lands_at(callee, at)) {
            *found = frame->owner;
            return FOUND;
        }
        if (function->name && frame_function_of(frame) == function && !namesakes++)
            *found = frame->owner;
    }
    return !namesakes                                                      ? NOT_FOUND
           : namesakes == 1 && stack->frames.count <= MOST_COMPARED_FRAMES ? FOUND
                                                                           : AMBIGUOUS;
}

/* Flow has come into the middle of a function by no call and no return of the top frame's. */
static void unwind(const struct rules *rules, struct stack *stack, const struct location *at)
{
    size_t frame = 0;
    enum search search = find_jump_target(stack, at->address, &frame);
    if (search == NOT_FOUND)
        search = find_frame(stack, at, &frame);
    if (search != FOUND) {
        lose_track(rules, stack, at);
        return;
    }
    unwind_to(stack, frame);
    if (stack_top(stack)->type == FRAME_FUNCTION && stack_top(stack)->entry.scope != at->scope->function)
        stack_replace(stack, at, TD_CALL_JUMP);
}

static void jump(struct stack *stack, const struct location *at)
{
    const struct call_frame *top = stack_top(stack);
    if (top->entry.scope == at->scope->function)
        return;
    bool is_new_call =
        location_is_function_start(at) && !scopes_are_related(top->entry.scope, at->scope->function);
    stack_replace(stack, at, is_new_call ? TD_CALL_TAIL_CALL : TD_CALL_JUMP);
}

/* The kernel's retpolines leave their return to a thunk, which then finds the same target on the stack. */
static void jump_directly(struct stack *stack, const struct location *at)
{
    bool has_local_call = stack_top(stack)->has_local_call;
    jump(stack, at);
    if (stack->frames.count)
        stack_top(stack)->has_local_call = has_local_call;
}

static void jump_indirectly(const struct rules *rules, struct stack *stack, const struct location *at)
{
    const struct call_frame *top = stack_top(stack);
    const struct scope *function = at->scope->function;
    bool unwinds = top->entry.scope->traits & SCOPE_UNWINDS;
    size_t frame;
    if (location_is_function_start(at))
        jump(stack, at);
    else if (top->return_address == at->address)
        stack_pop(stack, top->owner, TD_CALL_RETURN);
    else if (function->name ? function == top->entry.scope || function == top->jumped_from ||
                                  scopes_are_related(top->entry.scope, function)
                            : !unwinds && find_jump_target(stack, at->address, &frame) == NOT_FOUND)
        jump(stack, at);
    else
        unwind(rules, stack, at);
}

/* A thunk drops its own return address, and so returns for its caller too. */
static bool return_through_thunk(struct stack *stack, uint64_t address)
{
    const struct call_frame *frame = stack_top(stack);
    for (size_t i = 0; i < NEAR_FRAMES && frame && frame->type == FRAME_FUNCTION;
         i++, frame = stack_below(stack, frame))
        if (frame->return_address == address) {
            stack_pop(stack, frame->owner, TD_CALL_RETURN);
            return true;
        }
    return false;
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
    } else if (below || location_is_function_start(at) || crossing->is_disguised_jump) {
        stack_replace(stack, at, TD_CALL_JUMP); /* such as a signal handler's way out */
    } else {
        stack_return_to_caller(stack, at);
    }
}

static __attribute__((noinline)) void return_elsewhere(const struct rules *rules, struct stack *stack,
                                                       const struct crossing *crossing)
{
    const struct location *at = &crossing->to;
    struct call_frame *top = stack_top(stack), *below = stack_below(stack, top);
    bool unwinds = top->entry.scope->traits & SCOPE_UNWINDS;
    if (top->has_local_call) {
        /* A retpoline jumps by returning. So does a return thunk, whose target is the frame's way back. */
        if (top->return_address != NO_ADDRESS || location_is_function_start(at) ||
            at->scope->function == top->entry.scope || at->scope->function == top->jumped_from) {
            jump_indirectly(rules, stack, at);
            return;
        }
    }
    size_t frame;
    if (find_jump_target(stack, at->address, &frame) != NOT_FOUND || unwinds) {
        unwind(rules, stack, at);
    } else if (top->return_address == NO_ADDRESS) {
        return_to_unknown(stack, crossing);
    } else if (return_through_thunk(stack, at->address)) {
        return;
    } else if (!top->entry.scope->name && stack->position - top->position <= 2 && below &&
               below->type == FRAME_FUNCTION) {
        /* Without symbols, a retpoline's local call looks like any other. */
        stack_pop(stack, top->owner, TD_CALL_RETURN);
        if (stack_top(stack)->return_address == NO_ADDRESS && !location_is_function_start(at) &&
            at->scope->name)
            lose_track(rules, stack, at);
        else
            jump_indirectly(rules, stack, at);
    } else {
        unwind(rules, stack, at);
    }
}

/* Whether flow that goes on at an address takes up just where it was interrupted. */
static bool resumes(const struct interruption *interruption, uint64_t address)
{
    const struct crossing *crossing = &interruption->crossing;
    uint64_t distance = address - crossing->from.address;
    switch (crossing->type) {
    case CROSS_CALL:
        return distance == crossing->size;
    case CROSS_SYSCALL: /* one that is restarted runs again */
        return distance == 0 || distance == 2 || distance == 4;
    case CROSS_EXCEPTION: /* a trap goes on after its instruction, as does what the kernel emulates */
        return !distance ||
               (crossing->exception != TD_EXCEPTION_IRQ + 1 && distance == (crossing->size ? crossing->size
                                                                            : crossing->exception ? 4U
                                                                                                  : 0U));
    default:
        return crossing->isa == ISA_A64 ? distance == 4 : distance - 1 < LONGEST_INSN;
    }
}

static bool is_in_same_function(const struct interruption *interruption, const struct location *at)
{
    return at->scope->function->name && interruption->crossing.from.scope->function == at->scope->function;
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

/* The interruption that flow now comes back from, if it does from any. */
static struct interruption *pending_interruption(const struct stack *stack, const struct crossing *crossing)
{
    const struct call_frame *top = stack_top(stack);
    struct interruption *last = ARRAY_LAST(stack->interruptions);
    uint64_t address = top->type == FRAME_INTERRUPTION ? top->site.address
                       : top->type == FRAME_UNKNOWN    ? UINT64_MAX
                                                       : top->entry.address;
    bool leaves_kernel = last && is_in_upper_half(address) && !is_in_upper_half(crossing->to.address);
    const struct interruption *entry = leaves_kernel ? kernel_entry(stack) : NULL;
    if (entry && (top->type != FRAME_UNKNOWN || top->owner == entry->frame + 1))
        return &stack->interruptions.items[entry - stack->interruptions.items];
    return crossing->type == CROSS_EXCEPTION_RETURN || top->type == FRAME_INTERRUPTION ? last : NULL;
}

/* Flow comes back from code that was not traced, or could not be read. */
static void reappear(const struct rules *rules, struct stack *stack, const struct crossing *crossing)
{
    const struct location *at = &crossing->to;
    const struct call_frame *top = stack_top(stack);
    bool hides_callee = top->type == FRAME_UNKNOWN && top->return_address == NO_ADDRESS;
    const struct call_frame *callee = hides_callee ? stack_below(stack, top) : top;
    const struct interruption *last = ARRAY_LAST(stack->interruptions);
    bool has_run = stack->position != stack->crossing_position;
    bool is_away = stack->is_absent || top->type == FRAME_UNKNOWN || !has_run;
    size_t frame;
    if (is_away && callee && callee->return_address == at->address) {
        stack->absences++;
        stack_pop(stack, callee->owner, TD_CALL_RETURN);
    } else if (is_away && last && callee && is_served_by(stack, last, callee->owner + 1) &&
               resumes(last, at->address)) {
        end_interruption(rules, stack, last);
    } else if (frame_function_of(top) == at->scope->function && !stack->is_absent &&
               (!location_is_function_start(at) || has_run || top->entry.address == at->address)) {
        return;
    } else if (is_away && location_is_function_start(at)) {
        stack->absences++;
        if (top->type != FRAME_UNKNOWN)
            stack_push_unknown(stack);
        stack_push(stack, at, TD_CALL_CALLBACK, NULL, NO_ADDRESS);
    } else if (is_away && find_jump_target(stack, at->address, &frame) == FOUND) {
        unwind_to(stack, frame);
    } else {
        lose_track(rules, stack, at);
    }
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
    const struct location *at = &crossing->to;
    enum crossing_type type = interruption->crossing.type;
    const struct interruption *outer = interruption > stack->interruptions.items ? interruption - 1 : NULL;
    if (type == CROSS_SYSCALL && outer && is_served_by(stack, outer, interruption->frame) &&
        (resumes(outer, at->address) || is_in_same_function(outer, at))) {
        end_interruption(rules, stack, outer); /* by sigreturn */
        return true;
    }
    if (resumes(interruption, at->address)) {
        bool reappears = interruption->was_absent && !crossing->lacks_code;
        end_interruption(rules, stack, interruption);
        if (reappears && stack->frames.count) {
            stack->is_absent = true;
            reappear(rules, stack, crossing);
            stack->is_absent = false;
        }
        return true;
    }
    if ((type != CROSS_SYSCALL && type != CROSS_EXCEPTION) || crossing->starts_program ||
        may_be_sigreturn(stack, interruption))
        return false;
    if (location_is_function_start(at) && !is_in_upper_half(at->address) && rules->has_signals) {
        stack_pop(stack, interruption->frame + 1, TD_CALL_RETURN);
        interruption->has_signal = true;
        if (rules->report)
            rules->report(rules->context, stack, interruption, at);
        stack_push(stack, at, TD_CALL_SIGNAL, NULL, NO_ADDRESS);
        return true;
    }
    /* The kernel mends its own faults by going on elsewhere in the function. */
    if (crossing->type != CROSS_EXCEPTION_RETURN || !is_in_upper_half(at->address) ||
        !is_in_same_function(interruption, at))
        return false;
    end_interruption(rules, stack, interruption);
    return true;
}

static void begin(struct stack *stack, const struct crossing *crossing)
{
    stack_begin(stack, &crossing->to, crossing->starts_program ? TD_CALL_CALL : TD_CALL_OPEN);
}

/* perf stops a task's trace some calls below the scheduler, and starts it again below others, perhaps in the
 * very same function. Only the scheduler's own frame, and those beneath it, have stayed. */
static bool restart_in_scheduler(const struct rules *rules, struct stack *stack, const struct location *at)
{
    if (!is_in_upper_half(at->address) || at->scope->function->traits & SCOPE_SWITCHES)
        return false;
    const struct call_frame *callee = stack_top(stack), *frame;
    for (size_t i = 0; i < SCHEDULER_FRAMES && (frame = stack_below(stack, callee)); i++, callee = frame) {
        if (frame->type != FRAME_FUNCTION || !(frame->entry.scope->traits & SCOPE_SWITCHES))
            continue;
        rules->lose(rules->context, stack, frame->owner + 1);
        stack->absences++;
        stack_push_unknown(stack);
        stack_push(stack, at, TD_CALL_OPEN, NULL, NO_ADDRESS);
        return true;
    }
    return false;
}

/* Flow starts, or comes back from an exception. */
static void resume(const struct rules *rules, struct stack *stack, const struct crossing *crossing)
{
    const struct location *at = &crossing->to;
    if (!stack->frames.count) {
        if (!crossing->lacks_code)
            begin(stack, crossing);
        return;
    }
    bool is_return = crossing->type == CROSS_EXCEPTION_RETURN;
    if (!is_return && !stack->is_absent && restart_in_scheduler(rules, stack, at))
        return;
    struct interruption *interruption = pending_interruption(stack, crossing);
    if (interruption && come_back(rules, stack, interruption, crossing))
        return;
    if ((crossing->lacks_code && stack->is_absent) ||
        (is_return && frame_function_of(stack_top(stack)) == at->scope->function && at->scope->name &&
         !interruption))
        return;
    if (crossing->starts_program) {
        rules->lose(rules->context, stack, 0);
        begin(stack, crossing);
    } else if (is_return && !interruption && !location_is_function_start(at) && rules->has_signals &&
               stack->frames.items[0].return_address == NO_ADDRESS) {
        stack_return_to_caller(stack, at);
    } else if (is_return || stack->may_have_returned ||
               (interruption && interruption->crossing.type >= CROSS_SYSCALL)) {
        lose_track(rules, stack, at);
    } else if (interruption && interruption->crossing.type == CROSS_CALL) {
        /* The callee is not traced, and calls back. */
        uint64_t return_address = interruption->crossing.from.address + interruption->crossing.size;
        stack_pop(stack, interruption->frame, TD_CALL_RETURN);
        stack_push_unknown(stack);
        stack_top(stack)->return_address = return_address;
        reappear(rules, stack, crossing);
    } else {
        if (interruption) {
            stack_pop(stack, interruption->frame, TD_CALL_LOST);
            stack->is_absent = true;
        }
        reappear(rules, stack, crossing);
    }
}

static void go_absent(struct stack *stack)
{
    stack->absences++;
    stack->is_absent = true;
    stack->scope = NULL;
}

void rules_miss_code(const struct rules *rules, struct stack *stack, uint64_t address)
{
    go_absent(stack);
    if (!rules->hides_returns)
        return;
    if (is_in_upper_half(address) && kernel_entry(stack))
        stack->may_have_returned = true;
    else
        rules->lose(rules->context, stack, 0);
}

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
    if (stack->frames.count && stack_top(stack)->type != FRAME_FUNCTION) {
        if (stack_top(stack)->type != FRAME_UNKNOWN)
            stack_push_unknown(stack);
        stack_push(stack, at, TD_CALL_OPEN, NULL, NO_ADDRESS);
    }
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
    if (UNLIKELY(!to->scope)) {
        if (crossing->type == CROSS_RETURN)
            return_unseen(stack);
        else if (crossing->type != CROSS_EXCEPTION_RETURN)
            interrupt(stack, crossing);
        return;
    }
    if (crossing->type == CROSS_CALL)
        stack_push(stack, to, TD_CALL_CALL, &crossing->from, crossing->from.address + crossing->size);
    else if (crossing->type == CROSS_RETURN && LIKELY(top->return_address == to->address))
        stack_pop(stack, top->owner, TD_CALL_RETURN);
    else if (crossing->type == CROSS_RETURN)
        return_elsewhere(rules, stack, crossing);
    else if (crossing->type == CROSS_JUMP)
        jump_directly(stack, to);
    else if (crossing->type == CROSS_INDIRECT_JUMP)
        jump_indirectly(rules, stack, to);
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
    if (crossing->to.scope && stack->frames.count &&
        (crossing->type == CROSS_SYSCALL || crossing->type == CROSS_EXCEPTION)) {
        interrupt(stack, crossing);
        stack->is_absent = false;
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
