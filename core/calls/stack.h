/* One thread's call stack, and the steps that change it. Each step logs the events that it amounts to.
 *
 * A frame is on the stack only because the trace showed it: by a call, by code that ran in it, or by a return
 * to it. Where flow was interrupted there is a frame that no event shows, and where frames may lie between
 * two known ones there is one that is shown as unknown. */
#ifndef CALLS_STACK_H
#define CALLS_STACK_H

#include "base/table.h"
#include "core/calls/first_callers.h"
#include "core/execution/crossings.h"
#include "core/order/log.h"

enum { MAX_FRAMES = 1 << 21 }; /* of all stacks together */

enum frame_type { FRAME_FUNCTION, FRAME_INLINE, FRAME_UNKNOWN, FRAME_INTERRUPTION };

struct call_frame {
    struct location entry;   /* the first instruction that was seen in it */
    struct location site;    /* what led to it, in the frame below; it has no scope if that is not known */
    uint64_t return_address; /* or NO_ADDRESS */
    uint64_t position, time; /* the stack's, when it was entered; the time may be NO_TIME */
    uint64_t absences;       /* likewise */
    uint64_t call_sites;     /* has the call_site_bit of each call that it may have made */
    const struct scope *jumped_from; /* the function that it took the place of, or NULL */
    int32_t depth;
    uint32_t owner; /* its own index or, if it is inlined, that of its function's frame */
    uint8_t type, kind;
    bool has_local_call;
};

/* More about a FRAME_INTERRUPTION. */
struct interruption {
    size_t frame;
    struct crossing crossing;
    struct td_full_context context;
    uint64_t offset;
    bool has_signal; /* a handler was entered above it */
    bool was_absent; /* flow was in code that cannot be followed, or had only just left it */
};

/* Where a call of setjmp returns to. */
struct jump_target {
    size_t frame;
    uint64_t address;
};

/* What all stacks share. */
struct stack_room {
    struct log *log;
    struct first_callers *first_callers; /* or NULL */
    struct table processes;              /* see unwinding.c */
    uint64_t episode_count;
    bool logs_calls;
    size_t frame_count;
    bool has_overflowed;
};

struct stack {
    struct stack_room *room;
    ARRAY(struct call_frame) frames;
    ARRAY(struct interruption) interruptions;
    ARRAY(struct jump_target) jump_targets;
    const struct scope *scope;  /* of the top frame, if flow is known to be in it; else NULL */
    uint64_t position;          /* how many instructions it has run */
    uint64_t crossing_position; /* the same at its latest crossing */
    uint64_t absences;          /* how often it has run code that cannot be followed */
    uint64_t time;              /* the latest, or NO_TIME where the trace has none */
    uint64_t offset;            /* of the crossing in hand */
    int32_t depth;              /* that the next frame gets */
    int32_t chosen_depth;
    bool root_is_open;      /* the outermost frame has callers that are not known */
    bool is_seen_whole;     /* the episode began where its thread did */
    bool follows_loss;      /* earlier trace would tell nothing more of the episode */
    bool is_absent;         /* flow is in code that cannot be followed */
    bool may_have_returned; /* and may have left it unseen */

    struct event_context shown; /* its context is that of the span in hand, or the last one */
    struct event_context at_start;
    struct bookmark_in_log start; /* of the episode */
    uint64_t start_position, start_time, start_offset, start_absences;
    uint64_t episode_number;
    size_t caller_insertion;

    /* An exception that stopped the trace in code that cannot be followed. It is kept only for backtraces,
     * and has no frame, since the stack may be empty. */
    struct interruption absent_exception;
    bool has_absent_exception;

    struct page *closing_page; /* if set, leaves go into this insertion, and not at the log's end */
    size_t closing_insertion;
};

static inline uint64_t call_site_bit(uint64_t return_address)
{
    return BIT(return_address * UINT64_C(0x9e3779b97f4a7c15) >> 58);
}

/* The top frame that is not inlined. The stack must not be empty. */
static inline struct call_frame *stack_top(const struct stack *stack)
{
    return &stack->frames.items[stack->frames.items[stack->frames.count - 1].owner];
}

static inline size_t stack_index(const struct stack *stack, const struct call_frame *frame)
{
    return (size_t)(frame - stack->frames.items);
}

/* The next frame down that is not inlined, or NULL. */
static inline struct call_frame *stack_below(const struct stack *stack, const struct call_frame *frame)
{
    return frame == stack->frames.items ? NULL : &stack->frames.items[frame[-1].owner];
}

/* The frame that code which cannot be followed would return from, if `top` is the last that is known. */
static inline const struct call_frame *stack_absent_callee(const struct stack *stack,
                                                           const struct call_frame *top)
{
    return top->type == FRAME_UNKNOWN && top->return_address == NO_ADDRESS ? stack_below(stack, top) : top;
}

static inline const struct scope *frame_function_of(const struct call_frame *frame)
{
    return frame->type == FRAME_FUNCTION ? frame->entry.scope : NULL;
}

/* The interruption by which user code entered the kernel, or NULL. */
struct interruption *stack_kernel_entry(const struct stack *stack);

/* Makes the log's next events this stack's. Call it whenever `shown` changes. */
static inline void stack_publish(struct stack *stack)
{
    stack->room->log->context = stack->shown;
    stack->room->log->has_context = false;
}

/* Starts an episode on an empty stack. */
void stack_begin(struct stack *stack, const struct location *at, enum td_call_kind kind);

/* `site` may be NULL. If there is no room, the stack starts afresh in the new frame. */
void stack_push(struct stack *stack, const struct location *at, enum td_call_kind kind,
                const struct location *site, uint64_t return_address);
void stack_push_unknown(struct stack *stack);
void stack_push_above_unknown(struct stack *stack, const struct location *at, enum td_call_kind kind);
struct interruption stack_describe_interruption(const struct stack *stack, const struct crossing *crossing);
void stack_push_interruption(struct stack *stack, const struct crossing *crossing);

/* Leaves every frame from an index up. */
void stack_pop(struct stack *stack, size_t index, enum td_call_kind kind);

/* Puts a function in the place of the top one, with the same way back. */
void stack_replace(struct stack *stack, const struct location *at, enum td_call_kind kind);

/* Leaves every frame, for a caller that had not been seen. The location has the scope of its call. */
void stack_return_to_caller(struct stack *stack, const struct location *at);

/* Enters and leaves inlined calls, to reach a location in the top function. */
void stack_reach(struct stack *stack, const struct location *at);

void stack_free(struct stack *stack);

#endif
