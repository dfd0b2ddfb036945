#include "core/calls/unwinding.h"
#include "core/places/images.h"

/* A search that may leave the stack as it is stops early, so that time stays linear. */
enum { MOST_COMPARED_FRAMES = 4096, MOST_COMPARED_TARGETS = 256 };

static const struct interruption *kernel_entry_for(const struct stack *stack, const struct location *at)
{
    return is_in_upper_half(at->address) ? stack_kernel_entry(stack) : NULL;
}

void lose_track(const struct rules *rules, struct stack *stack, const struct location *at)
{
    const struct interruption *entry = kernel_entry_for(stack, at);
    rules->lose(rules->context, stack, entry ? entry->frame + 1 : 0);
    if (entry)
        stack_push_above_unknown(stack, at, TD_CALL_OPEN);
    else
        stack_begin(stack, at, TD_CALL_OPEN);
}

void unwind_to(struct stack *stack, size_t frame)
{
    size_t above = frame + 1;
    while (above < stack->frames.count && stack->frames.items[above].type == FRAME_INLINE)
        above++;
    stack_pop(stack, above, TD_CALL_UNWIND);
}

static enum frame_search judge(size_t candidates, bool has_compared_all)
{
    if (!candidates)
        return FRAME_NOT_FOUND;
    return candidates == 1 && has_compared_all ? FRAME_FOUND : FRAME_AMBIGUOUS;
}

enum frame_search find_jump_target(const struct stack *stack, uint64_t address, size_t *frame)
{
    size_t count = stack->jump_targets.count, candidates = 0;
    for (size_t i = 1; i <= min_u64(count, MOST_COMPARED_TARGETS); i++)
        if (stack->jump_targets.items[count - i].address == address) {
            *frame = stack->jump_targets.items[count - i].frame;
            candidates++;
        }
    return judge(candidates, count <= MOST_COMPARED_TARGETS);
}

/* Whether an exception that comes out of a frame lands at a location. */
static bool lands_at(const struct call_frame *callee, const struct location *at)
{
    const struct location *site = &callee->site;
    uint64_t pad;
    return site->scope && site->scope->function == at->scope->function && at->scope->image &&
           image_landing_pad(image_of(at->scope->image), site->dso_offset, &pad) && pad == at->dso_offset;
}

static bool is_call_of(const struct call_frame *frame, const struct scope *function)
{
    return scope_has_bounds(function) && (frame_function_of(frame) == function ||
                                          (frame->kind == TD_CALL_JUMP && frame->jumped_from == function));
}

/* A frame is known by the call that it is in: that returns or lands at the location. Failing that, it is the
 * only call of the location's function or, in a recursion, the only one to which a call has returned there,
 * as one of a setjmp by any name must have. */
static enum frame_search find_frame(const struct stack *stack, const struct crossing *crossing, size_t *found)
{
    const struct location *at = &crossing->to;
    const struct interruption *entry = kernel_entry_for(stack, at);
    size_t calls = 0, revisited = 0;
    for (const struct call_frame *callee = stack_top(stack), *frame;
         (frame = stack_below(stack, callee)) && (!entry || frame->owner > entry->frame); callee = frame) {
        if (callee->return_address == at->address || lands_at(callee, at)) {
            *found = frame->owner;
            return FRAME_FOUND;
        }
        if (!is_call_of(frame, at->scope->function))
            continue;
        bool is_revisited = crossing->may_follow_call && frame->call_sites & call_site_bit(at->address);
        if (is_revisited || !calls)
            *found = frame->owner;
        revisited += is_revisited;
        calls++;
    }
    if (!revisited && crossing->may_follow_call && stack->root_is_open)
        return FRAME_NOT_FOUND; /* the call was made before the trace began, by a frame that was never seen */
    return judge(revisited ? revisited : calls, stack->frames.count <= MOST_COMPARED_FRAMES);
}

/* One whose start was traced. */
struct process {
    struct table_key key;
    bool has_coroutines;
};

static struct table_key key_of_process(const struct stack *stack)
{
    const struct td_context *context = &stack->shown.context.context;
    return (struct table_key){context->known & TD_KNOWN_PID ? (uint32_t)context->pid : UINT32_MAX, 0};
}

void note_thread_start(struct stack *stack, bool starts_process)
{
    stack->is_seen_whole = true;
    if (!starts_process)
        return;
    struct process *process =
        table_find_or_add(&stack->room->processes, sizeof *process, key_of_process(stack));
    if (process)
        process->has_coroutines = false;
    stack->room->log->is_exhausted |= !process;
}

bool longjmp_is_traceable(const struct stack *stack)
{
    const struct process *process =
        table_find(&stack->room->processes, sizeof *process, key_of_process(stack));
    return stack->is_seen_whole && process && !process->has_coroutines;
}

void leave_stack(const struct rules *rules, struct stack *stack, const struct location *at)
{
    struct process *process = table_find(&stack->room->processes, sizeof *process, key_of_process(stack));
    if (process && !is_in_upper_half(at->address))
        process->has_coroutines = true;
    lose_track(rules, stack, at);
}

/* Whether a jump that seems to go back to a frame may go to the same place in one that was not seen. An
 * exception cannot: it lands in the innermost frame that has a landing pad there. */
static bool may_land_elsewhere(const struct stack *stack, size_t frame, const struct crossing *crossing)
{
    const struct call_frame *callee = stack_top(stack);
    if (crossing->type != CROSS_LONG_JUMP && !(callee->entry.scope->traits & SCOPE_UNWINDS))
        return false;
    while (callee->owner > frame && stack_below(stack, callee)->owner > frame)
        callee = stack_below(stack, callee);
    return !lands_at(callee, &crossing->to) && !longjmp_is_traceable(stack);
}

void unwind(const struct rules *rules, struct stack *stack, const struct crossing *crossing)
{
    const struct location *at = &crossing->to;
    size_t frame = 0;
    enum frame_search search = find_jump_target(stack, at->address, &frame);
    if (search == FRAME_NOT_FOUND)
        search = find_frame(stack, crossing, &frame);
    if (search != FRAME_FOUND || may_land_elsewhere(stack, frame, crossing)) {
        bool past_may_tell = stack->root_is_open && !stack->follows_loss && !is_in_upper_half(at->address);
        (search == FRAME_NOT_FOUND ? leave_stack : lose_track)(rules, stack, at);
        stack->follows_loss &= !past_may_tell;
        return;
    }
    unwind_to(stack, frame);
    if (stack_top(stack)->type == FRAME_FUNCTION && stack_top(stack)->entry.scope != at->scope->function)
        stack_replace(stack, at, TD_CALL_JUMP);
}

/* Coroutines all stop at the same few calls, so an address that this stack would return to says nothing. */
void change_stack_pointer(const struct rules *rules, struct stack *stack, const struct crossing *crossing)
{
    const struct location *at = &crossing->to;
    if (crossing->type == CROSS_STACK_SWAP || location_is_function_start(at) ||
        stack_top(stack)->return_address == at->address)
        leave_stack(rules, stack, at);
    else
        unwind(rules, stack, crossing);
}
