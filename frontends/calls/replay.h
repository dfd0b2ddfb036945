/* The sink under every picture of calls: it plays a recording's calls in order, with each thread's stack.
 *
 * The library hands slices of the calls to several threads at once, and a slice does not say what was on the
 * stack before it. So each thread only packs its items into small records, as its output. The library writes
 * that output in order, one thread at a time, and there the records are unpacked and played to a listener. */
#ifndef CALLS_REPLAY_H
#define CALLS_REPLAY_H

#include "base/array.h"
#include "calls/frames.h"

enum measure { MEASURE_INSTRUCTIONS, MEASURE_TIME, MEASURE_COUNT };

extern const char *const measure_names[MEASURE_COUNT];

/* Instructions, and nanoseconds. */
struct amounts {
    uint64_t of[MEASURE_COUNT];
};

/* How a frame came onto its stack. */
enum arrival {
    ARRIVAL_CALL,
    ARRIVAL_OTHER, /* it was open already, or was jumped into */
    ARRIVAL_LATE,  /* it has turned out to be the caller of everything in the episode */
};

struct open_call {
    uint32_t frame;
    uint32_t mark; /* the listener's own */
    struct amounts start;
    enum arrival arrival;
};

/* Whose a stack or a problem is. */
struct owner {
    const struct td_text *comm; /* or NULL */
    uint32_t known;             /* td_known bits */
    uint32_t stream;
    int32_t cpu, pid, tid;
};

/* A stack is followed in episodes, between which its callers become unknown. */
struct call_stack {
    uint32_t number;
    struct owner owner;
    ARRAY(struct open_call) calls;
    struct amounts now; /* the time is perf's */
    uint64_t episode;   /* counts from 1 */
    bool was_lost;      /* calls were left open at a break, at some point */
    bool is_broken, has_time;
};

/* False stops the run, as when memory runs out. Any but `enter` may be NULL. That and `leave` come while the
 * call is on top of its stack, and after `spend` has been told what the stack did since its last event. */
struct call_listener {
    void *context;
    void (*spend)(void *context, struct call_stack *stack, uint64_t instructions, uint64_t nanoseconds);
    bool (*begin_episode)(void *context, struct call_stack *stack);
    bool (*enter)(void *context, struct call_stack *stack, struct open_call *call);
    bool (*leave)(void *context, struct call_stack *stack, struct open_call *call);
    bool (*problem)(void *context, const struct owner *owner, bool is_gap, struct td_text text);
};

/* Zero it, and set the listener. */
struct replay {
    struct call_listener listener;
    struct call_frames frames;
    uint64_t untimed_instructions; /* of all recordings */

    /* The present recording's. */
    ARRAY(struct call_stack) stacks;
    bool is_timed;    /* settled before the first event */
    uint64_t time;    /* the latest; before that, the first */
    ARRAY(char) held; /* records that wait until `is_timed` is settled */
    size_t looked_at; /* the events among them */
    bool is_playing;
};

/* False, after a complaint, if the recording has no calls. `option` is the one that asks for them. */
bool replay_begin(struct replay *replay, const char *option, const struct td_reader *reader,
                  struct td_selection *selection, struct td_sink *sink);

/* After the run: plays what is still held. False when memory runs out. */
bool replay_finish(struct replay *replay);

/* Says on standard error how much ran without a time, if anything did. */
void replay_tell_untimed(const struct replay *replay);

/* Before the recording closes. */
void replay_forget_recording(struct replay *replay);
void replay_free(struct replay *replay);

#endif
