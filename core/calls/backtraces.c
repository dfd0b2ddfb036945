#include "core/calls/backtraces.h"

enum { DEFAULT_FRAMES = 256, BRIEF_SERVED_FAULTS = 5 };

struct backtraces backtraces_for(const struct selection *selection, struct log *log)
{
    return (struct backtraces){
        .log = log,
        .is_wanted = selection->levels & TD_LEVEL_BACKTRACE,
        .most_frames = selection->asked.depth ? selection->asked.depth : DEFAULT_FRAMES,
        .most_served = selection->asked.flags & TD_SELECT_BRIEF ? BRIEF_SERVED_FAULTS : UINT64_MAX,
    };
}

static struct log_entry *add_entry(struct log *log, enum log_entry_type type, const struct location *at,
                                   uint64_t offset)
{
    struct log_entry *entry = log_add(log);
    *entry =
        (struct log_entry){.at = *at, .offset = offset, .context = entry->context, .type = (uint8_t)type};
    return entry;
}

/* The frames below an index, and the instruction that ran last above them. */
struct frames_under {
    size_t end;
    struct location at;
    bool has_own_frame; /* the innermost is the instruction's */
};

/* Code that cannot be followed may have made further calls, or have just returned. */
static struct frames_under find_frames_under(const struct stack *stack, size_t end, struct location at,
                                             bool is_absent)
{
    if (!end)
        return (struct frames_under){0, at, false};
    const struct call_frame *top = &stack->frames.items[stack->frames.items[end - 1].owner],
                            *callee = is_absent ? stack_absent_callee(stack, top) : NULL;
    if (callee && callee->return_address == at.address)
        return find_frames_under(stack, callee->owner, at, false);
    return (struct frames_under){end, at,
                                 frame_function_of(top) == at.scope->function &&
                                     (!is_absent || top->entry.address == at.address)};
}

/* Adds a row for each frame, innermost first. */
static void add_frames(const struct backtraces *backtraces, const struct stack *stack,
                       struct frames_under under, uint64_t offset)
{
    const struct call_frame *frames = stack->frames.items;
    const struct scope *callee = NULL;
    struct location at = under.at;
    size_t end = under.end;
    uint64_t number = 0;
    if (!under.has_own_frame) {
        add_entry(backtraces->log, LOG_FRAME, &at, offset)->kind = TD_CALL_OPEN;
        at.scope = NULL;
        number++;
    }
    for (; end && number < backtraces->most_frames; end--) {
        const struct call_frame *frame = &frames[end - 1];
        if (frame->type != FRAME_INTERRUPTION) {
            struct log_entry *row =
                add_entry(backtraces->log, LOG_FRAME,
                          &(struct location){frame->entry.scope, at.address, at.dso_offset}, offset);
            row->depth = (int32_t)number++;
            row->kind = frame->kind;
            row->is_partial = !at.scope || frame->type == FRAME_UNKNOWN;
            row->inlined_callee = callee;
        }
        callee = frame->type == FRAME_INLINE ? frame->entry.scope : NULL;
        at = callee ? at : frame->site;
    }
    if (!end && (!stack->frames.count || stack->root_is_open)) {
        struct log_entry *row = add_entry(backtraces->log, LOG_FRAME, &(struct location){0}, offset);
        row->depth = (int32_t)number;
        row->kind = TD_CALL_OPEN;
    }
}

static uint64_t count_frames(const struct stack *stack, size_t end)
{
    if (!end)
        return 0;
    const struct call_frame *last = &stack->frames.items[end - 1];
    return (uint64_t)((int64_t)last->depth - stack->frames.items->depth) + (last->type != FRAME_INTERRUPTION);
}

/* `interruption` is NULL for the stack as it is now. */
static void add_backtrace(const struct backtraces *backtraces, const struct stack *stack,
                          const struct interruption *interruption, const struct last_insn *last,
                          enum td_backtrace_reason reason, const struct location *handler)
{
    struct log *log = backtraces->log;
    struct event_context published = log->context;
    const struct crossing *crossing = interruption ? &interruption->crossing : NULL;
    struct last_insn place = interruption ? (struct last_insn){crossing->from, interruption->offset} : *last;
    struct frames_under under =
        interruption ? find_frames_under(stack, interruption->frame, place.at, interruption->was_absent)
                     : find_frames_under(stack, stack->frames.count, place.at, stack->is_absent);
    log->context = (struct event_context){interruption ? interruption->context : stack->shown.context,
                                          .stack = stack->shown.stack};
    log->has_context = false;
    struct log_entry *heading = add_entry(log, LOG_BACKTRACE, &place.at, place.offset);
    heading->kind = (uint8_t)reason;
    heading->exception = crossing ? crossing->exception : 0;
    heading->frame_count = count_frames(stack, under.end) + !under.has_own_frame;
    heading->most_frames = backtraces->most_frames;
    heading->handler = handler ? handler->scope->function : NULL;
    add_frames(backtraces, stack, under, place.offset);
    struct log_entry *insns = add_entry(log, LOG_LAST_INSNS, &place.at, place.offset);
    insns->kind = crossing ? crossing->type : CROSS_FALL;
    insns->depth = crossing ? crossing->isa : 0;
    log->context = published;
    log->has_context = false;
}

static bool is_known_fault(const struct crossing *crossing)
{
    switch (crossing->type == CROSS_EXCEPTION && crossing->exception ? crossing->exception - 1
                                                                     : TD_EXCEPTION_IRQ) {
    case TD_EXCEPTION_OTHER:
    case TD_EXCEPTION_IRQ:
    case TD_EXCEPTION_FIQ:
    case TD_EXCEPTION_NMI:
    case TD_EXCEPTION_SMI:
    case TD_EXCEPTION_PEND_SV:
    case TD_EXCEPTION_SYS_TICK:
    case TD_EXCEPTION_VM_EXIT:
    case TD_EXCEPTION_USER_INTERRUPT:
        return false;
    default:
        return true;
    }
}

/* PT does not say which sort an exception is. */
static bool may_be_fault(const struct crossing *crossing)
{
    return is_known_fault(crossing) || (crossing->type == CROSS_EXCEPTION && !crossing->exception);
}

void backtrace_at_interruption(struct backtraces *backtraces, const struct stack *stack,
                               const struct interruption *interruption, const struct location *handler)
{
    if (handler ||
        (is_known_fault(&interruption->crossing) && backtraces->served++ < backtraces->most_served))
        add_backtrace(backtraces, stack, interruption, NULL,
                      handler ? TD_BACKTRACE_SIGNAL : TD_BACKTRACE_SERVED_FAULT, handler);
}

void backtrace_at_end(struct backtraces *backtraces, const struct stack *stack, const struct last_insn *last,
                      bool is_cut_off)
{
    /* The fault that killed a thread lies under whatever the kernel did about it. */
    enum { MOST_NESTED = 8 };
    size_t count = stack->interruptions.count, first = count;
    while (first && count - first < MOST_NESTED && !stack->interruptions.items[first - 1].has_signal)
        first--;
    enum td_backtrace_reason ending = is_cut_off ? TD_BACKTRACE_GAP : TD_BACKTRACE_END;
    bool has_ended = false;
    for (; first < count; first++) {
        const struct interruption *open = &stack->interruptions.items[first];
        bool is_fault = may_be_fault(&open->crossing);
        has_ended = open->frame + 1 == stack->frames.count;
        if (is_fault || has_ended)
            add_backtrace(backtraces, stack, open, NULL, is_fault ? TD_BACKTRACE_FAULT : ending, NULL);
    }
    if (stack->has_absent_exception && may_be_fault(&stack->absent_exception.crossing))
        add_backtrace(backtraces, stack, &stack->absent_exception, NULL, TD_BACKTRACE_FAULT, NULL);
    else if (!has_ended)
        add_backtrace(backtraces, stack, NULL, last, ending, NULL);
}

void backtraces_note_omissions(struct backtraces *backtraces)
{
    if (backtraces->served > backtraces->most_served)
        log_add_remark(backtraces->log, REMARK_SERVED_FAULTS, backtraces->served - backtraces->most_served);
}

bool backtrace_is_complete(const struct backtraces *backtraces, const struct stack *stack)
{
    ARRAY_EACH (frame, stack->frames)
        if (frame->type == FRAME_FUNCTION && frame->entry.scope->traits & SCOPE_IS_OUTERMOST)
            return true;
    return !stack->root_is_open || count_frames(stack, stack->frames.count) >= backtraces->most_frames;
}
