#include "core/calls/stack.h"

static ALWAYS_INLINE void fill_event(struct log_entry *entry, const struct stack *stack,
                                     const struct call_frame *frame, enum log_entry_type type,
                                     enum td_call_kind kind)
{
    entry->at = frame->entry;
    entry->position = stack->position;
    entry->offset = stack->offset;
    entry->depth = frame->depth;
    entry->chosen_depth = stack->chosen_depth;
    entry->type = (uint8_t)type;
    entry->kind = (uint8_t)kind;
}

static ALWAYS_INLINE void log_enter(struct stack *stack, const struct call_frame *frame)
{
    if (UNLIKELY(frame->entry.scope && frame->entry.scope->traits & SCOPE_IS_CHOSEN) &&
        stack->chosen_depth == NO_DEPTH)
        stack->chosen_depth = frame->depth;
    if (stack->room->logs_calls)
        fill_event(log_add(stack->room->log), stack, frame, LOG_ENTER, frame->kind);
}

static ALWAYS_INLINE void log_leave(struct stack *stack, const struct call_frame *frame,
                                    enum td_call_kind kind)
{
    struct log *log = stack->room->log;
    if (!stack->room->logs_calls)
        return;
    struct log_entry *entry = UNLIKELY(stack->closing_page)
                                  ? log_insert(log, stack->closing_page, stack->closing_insertion)
                                  : log_add(log);
    fill_event(entry, stack, frame, LOG_LEAVE, kind);
    entry->instructions = stack->position - frame->position;
    entry->duration = stack->time == NO_TIME || frame->time == NO_TIME
                          ? NO_TIME
                          : stack->time - min_u64(stack->time, frame->time);
    entry->is_partial = (frame->kind == TD_CALL_OPEN) | (frame->kind == TD_CALL_LATE) |
                        (frame->absences != stack->absences) | (kind >= TD_CALL_LOST);
}

/* NULL when memory runs out. */
static ALWAYS_INLINE struct call_frame *add_frame(struct stack *stack, enum frame_type type,
                                                  struct location entry, enum td_call_kind kind)
{
    size_t index = stack->frames.count;
    if (UNLIKELY(!ARRAY_RESERVE(stack->frames, index + 1))) {
        stack->room->log->is_exhausted = true;
        return NULL;
    }
    struct call_frame *frame = &stack->frames.items[stack->frames.count++];
    frame->entry = entry;
    frame->site.scope = frame->jumped_from = NULL;
    frame->return_address = NO_ADDRESS;
    frame->position = stack->position;
    frame->time = stack->time;
    frame->absences = stack->absences;
    frame->call_sites = kind == TD_CALL_OPEN || kind == TD_CALL_LATE ? UINT64_MAX : 0;
    frame->depth = stack->depth;
    frame->owner = type == FRAME_INLINE ? frame[-1].owner : (uint32_t)index;
    frame->type = (uint8_t)type;
    frame->kind = (uint8_t)kind;
    frame->has_local_call = false;
    stack->depth += type != FRAME_INTERRUPTION;
    stack->scope = entry.scope;
    stack->room->frame_count++;
    return frame;
}

static ALWAYS_INLINE struct location in_function(const struct location *at)
{
    return (struct location){at->scope->function, at->address, at->dso_offset};
}

static __attribute__((noinline)) void forget_above(struct stack *stack, size_t index)
{
    while (stack->interruptions.count && ARRAY_LAST(stack->interruptions)->frame >= index)
        stack->interruptions.count--;
    while (stack->jump_targets.count && ARRAY_LAST(stack->jump_targets)->frame >= index)
        stack->jump_targets.count--;
}

void stack_pop(struct stack *stack, size_t index, enum td_call_kind kind)
{
    stack->room->frame_count -= stack->frames.count - index;
    while (stack->frames.count > index) {
        const struct call_frame *frame = &stack->frames.items[--stack->frames.count];
        if (frame->type == FRAME_INTERRUPTION)
            continue;
        log_leave(stack, frame, frame->type == FRAME_INLINE && kind < TD_CALL_UNWIND ? TD_CALL_INLINE : kind);
        stack->depth = frame->depth;
        if (UNLIKELY(stack->chosen_depth == frame->depth))
            stack->chosen_depth = NO_DEPTH;
    }
    stack->scope = index ? stack->frames.items[index - 1].entry.scope : NULL;
    if (UNLIKELY(stack->interruptions.count | stack->jump_targets.count))
        forget_above(stack, index);
}

static void enter_first_callers(struct stack *stack, struct first_callers *callers)
{
    for (const struct first_caller *caller; (caller = first_callers_take(callers, stack->episode_number));) {
        log_enter(stack,
                  &(struct call_frame){.entry = caller->at, .depth = caller->depth, .kind = TD_CALL_OPEN});
        stack->shown.episode->caller_count++;
    }
}

void stack_begin(struct stack *stack, const struct location *at, enum td_call_kind kind)
{
    episode_release(stack->shown.episode);
    stack->shown.episode = malloc(sizeof *stack->shown.episode);
    stack->room->log->is_exhausted |= !stack->shown.episode;
    if (stack->shown.episode)
        *stack->shown.episode = (struct episode){.users = 1};
    stack_publish(stack);
    stack->at_start = stack->shown;
    stack->start = log_bookmark(stack->room->log);
    stack->start_position = stack->position;
    stack->start_time = stack->time;
    stack->start_offset = stack->offset;
    stack->start_absences = stack->absences;
    stack->depth = 0;
    stack->root_is_open = kind == TD_CALL_OPEN;
    stack->is_seen_whole = false;
    stack->chosen_depth = NO_DEPTH;
    stack->episode_number = ++stack->room->episode_count;
    if (stack->room->first_callers && stack->shown.episode)
        enter_first_callers(stack, stack->room->first_callers);
    struct call_frame *frame = add_frame(stack, FRAME_FUNCTION, in_function(at), kind);
    if (frame)
        log_enter(stack, frame);
}

static __attribute__((noinline)) void overflow(struct stack *stack, const struct location *at)
{
    if (!stack->room->has_overflowed) {
        struct log_entry *entry = log_add(stack->room->log);
        entry->type = LOG_NOTE;
        entry->offset = stack->offset;
        entry->note =
            (struct note){.cause = TD_CAUSE_DAMAGED,
                          .message = "more than 2,097,152 calls are open, so this stack starts afresh",
                          .advice = "check that the binary is the one that ran"};
    }
    stack->room->has_overflowed = true;
    stack_pop(stack, 0, TD_CALL_LOST);
    stack_begin(stack, at, TD_CALL_OPEN);
}

static __attribute__((noinline)) void note_jump_target(struct stack *stack, const struct call_frame *callee)
{
    enum { MOST_PER_FRAME = 16 };
    const struct call_frame *caller = stack_below(stack, callee);
    if (!caller || callee->return_address == NO_ADDRESS)
        return;
    struct jump_target target = {stack_index(stack, caller), callee->return_address};
    size_t count = stack->jump_targets.count, own = 0;
    for (; own < count && stack->jump_targets.items[count - 1 - own].frame == target.frame; own++)
        if (stack->jump_targets.items[count - 1 - own].address == target.address)
            return;
    if (own < MOST_PER_FRAME)
        stack->room->log->is_exhausted |= !ARRAY_PUSH(stack->jump_targets, target);
}

static ALWAYS_INLINE struct call_frame *enter(struct stack *stack, const struct location *at,
                                              enum td_call_kind kind, const struct location *site,
                                              uint64_t return_address)
{
    struct call_frame *frame = add_frame(stack, FRAME_FUNCTION, in_function(at), kind);
    if (UNLIKELY(!frame))
        return NULL;
    if (site)
        frame->site = *site;
    frame->return_address = return_address;
    log_enter(stack, frame);
    if (UNLIKELY(frame->entry.scope->traits & SCOPE_SETS_JUMP))
        note_jump_target(stack, frame);
    return frame;
}

void stack_push(struct stack *stack, const struct location *at, enum td_call_kind kind,
                const struct location *site, uint64_t return_address)
{
    if (LIKELY(stack->room->frame_count < MAX_FRAMES))
        enter(stack, at, kind, site, return_address);
    else
        overflow(stack, at);
}

void stack_push_unknown(struct stack *stack)
{
    struct call_frame *frame = add_frame(stack, FRAME_UNKNOWN, (struct location){0}, TD_CALL_OPEN);
    if (frame)
        log_enter(stack, frame);
}

void stack_push_above_unknown(struct stack *stack, const struct location *at, enum td_call_kind kind)
{
    if (stack_top(stack)->type != FRAME_UNKNOWN)
        stack_push_unknown(stack);
    stack_push(stack, at, kind, NULL, NO_ADDRESS);
}

struct interruption *stack_kernel_entry(const struct stack *stack)
{
    enum { MOST_NESTED = 8 };
    size_t count = stack->interruptions.count;
    for (size_t i = 1; i <= min_u64(count, MOST_NESTED); i++)
        if (!is_in_upper_half(stack->interruptions.items[count - i].crossing.from.address))
            return &stack->interruptions.items[count - i];
    return NULL;
}

struct interruption stack_describe_interruption(const struct stack *stack, const struct crossing *crossing)
{
    return (struct interruption){stack->frames.count, *crossing, stack->shown.context,
                                 stack->offset,       false,     stack->is_absent};
}

void stack_push_interruption(struct stack *stack, const struct crossing *crossing)
{
    if (stack->room->frame_count >= MAX_FRAMES)
        overflow(stack, &crossing->from);
    struct interruption interruption = stack_describe_interruption(stack, crossing);
    struct call_frame *frame = add_frame(stack, FRAME_INTERRUPTION, (struct location){0}, TD_CALL_EXCEPTION);
    if (frame) {
        frame->site = crossing->from;
        stack->room->log->is_exhausted |= !ARRAY_PUSH(stack->interruptions, interruption);
    }
}

void stack_replace(struct stack *stack, const struct location *at, enum td_call_kind kind)
{
    struct call_frame old = *stack_top(stack);
    int32_t chosen_depth = stack->chosen_depth;
    size_t target_count = stack->jump_targets.count;
    stack_pop(stack, old.owner, kind);
    /* What a function hands over to is part of its call, and its cold part shares its frame. */
    stack->chosen_depth = chosen_depth <= old.depth ? chosen_depth : NO_DEPTH;
    if (kind == TD_CALL_JUMP)
        stack->jump_targets.count = target_count;
    struct call_frame *frame = enter(stack, at, kind, &old.site, old.return_address);
    if (!frame)
        return;
    frame->jumped_from = old.entry.scope;
    frame->call_sites = kind == TD_CALL_JUMP ? old.call_sites : 0;
}

/* Shows a caller as entered where the episode began, ahead of those that were learned before it. */
static void insert_caller(struct stack *stack, const struct call_frame *frame)
{
    struct log *log = stack->room->log;
    if (!stack->shown.episode->caller_count++)
        stack->caller_insertion = log_begin_insertion(log, &stack->start, true);
    log->context = stack->at_start;
    struct log_entry *entry = log_insert(log, stack->start.page, stack->caller_insertion);
    fill_event(entry, stack, frame, LOG_ENTER, TD_CALL_OPEN);
    entry->position = stack->start_position;
    entry->offset = stack->start_offset;
    stack_publish(stack);
}

/* Adds a function's frame, and those of the inlined calls down to a scope, as open since the episode began.
 */
static void add_callers(struct stack *stack, struct location at, enum td_call_kind kind)
{
    struct first_callers *callers = stack->room->first_callers;
    if (at.scope->outer)
        add_callers(stack, (struct location){at.scope->outer, at.address, at.dso_offset}, kind);
    if (callers && !callers->is_complete)
        stack->room->log->is_exhausted |=
            !ARRAY_PUSH(callers->list, (struct first_caller){stack->episode_number, stack->depth, at});
    struct call_frame *frame = add_frame(stack, at.scope->outer ? FRAME_INLINE : FRAME_FUNCTION, at, kind);
    if (!frame)
        return;
    frame->position = stack->start_position;
    frame->time = stack->start_time;
    frame->absences = stack->start_absences;
    if (kind == TD_CALL_LATE)
        log_enter(stack, frame);
}

void stack_return_to_caller(struct stack *stack, const struct location *at)
{
    stack_pop(stack, 0, TD_CALL_RETURN);
    if (stack->depth <= -MAX_FRAMES) {
        stack_begin(stack, at, TD_CALL_OPEN);
        return;
    }
    stack->depth -= 1 + (int32_t)at->scope->nesting;
    stack->root_is_open = true;
    stack->is_seen_whole = false;
    const struct episode *episode = stack->room->logs_calls ? stack->shown.episode : NULL;
    bool is_entered = episode && (uint32_t)-stack->depth <= episode->caller_count;
    bool is_in_time = episode && !is_entered && log_holds(stack->room->log, &stack->start);
    add_callers(stack, *at, is_entered || is_in_time ? TD_CALL_OPEN : TD_CALL_LATE);
    for (size_t i = stack->frames.count; is_in_time && i--;)
        insert_caller(stack, &stack->frames.items[i]);
}

void stack_reach(struct stack *stack, const struct location *at)
{
    size_t owner = stack_top(stack)->owner, open = stack->frames.count - 1 - owner, missing = 0;
    const struct scope *path[MAX_INLINE_NESTING], *scope = at->scope;
    for (; scope->outer &&
           (scope->nesting > open || stack->frames.items[owner + scope->nesting].entry.scope != scope);
         scope = scope->outer)
        path[missing++] = scope;
    stack_pop(stack, owner + scope->nesting + 1, TD_CALL_INLINE);
    while (missing--) {
        struct call_frame *frame =
            add_frame(stack, FRAME_INLINE, (struct location){path[missing], at->address, at->dso_offset},
                      TD_CALL_INLINE);
        if (frame)
            log_enter(stack, frame);
    }
}

void stack_free(struct stack *stack)
{
    episode_release(stack->shown.episode);
    free(stack->frames.items);
    free(stack->interruptions.items);
    free(stack->jump_targets.items);
}
