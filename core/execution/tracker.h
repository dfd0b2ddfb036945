/* Which thread, which time and which code: one answer for every trace format.
 *
 * A backend keeps one tracker for each source of trace, and hands it the evidence in the order of the trace:
 * timestamps, context IDs, entries to a guest. The tracker weighs that against the recording's records, and
 * keeps two results up to date: the context that items carry, and the moment at which addresses are looked
 * up. Where the evidence allows two answers, it gives neither.
 *
 * Time is the latest timestamp, on perf's clock. Without one, it is the span between the AUX record that
 * covers the trace and the one before. Flow that has been through the kernel since its timestamp may run in
 * code that was mapped meanwhile, so its addresses are looked up over the span up to the next timestamp. So
 * may flow that resumes after a timestamp, since the kernel ran on between the two.
 *
 * The thread is, in order of trust: the one that the context ID names, if the records know of it by then and
 * number threads as the hardware does (in a PID namespace they do not); the one that owns the stream; the one
 * that the switch records put on the CPU; and the one that the buffer was recorded for.
 *
 * A tracker owns no memory. To save one, copy it. */
#ifndef EXECUTION_TRACKER_H
#define EXECUTION_TRACKER_H

#include "core/job/job.h"
#include "core/places/places.h"

#define NO_TICKS UINT64_MAX
#define NO_CONTEXT_ID UINT64_MAX

/* An end of a branch that lies outside the trace. */
#define NO_ADDRESS UINT64_MAX

/* What stays the same all along a source's trace. */
struct trace_source {
    const struct stream *stream;
    struct td_context context; /* the stream's, with the source's own CPU and ID */
    const struct clock *clock; /* NULL if its ticks cannot be put on perf's clock */
    /* A switch record is written in the kernel, some way from the instruction at which the trace changes
     * hands. With this set, time only makes a switch due, and the decoder calls tracker_switch. */
    bool finds_switches;
    bool awaits_context_id; /* one comes before any code, so nothing is guessed until then */
    bool has_exact_times;   /* each item has a timestamp of its own, so its time never lags */
    bool traces_all_code;   /* no filter can hide a new program's first instruction */
    /* For a format that traces flow: the next timestamp in the trace, or NO_TICKS. It is seldom called. */
    uint64_t (*find_next_ticks)(void *decoder);
    /* For one that calls tracker_take_trace_on: the same, but NO_TICKS if tracing comes on again before it.
     * It may then be another thread's, and durations cannot go by it. */
    uint64_t (*find_own_ticks)(void *decoder);
    void *decoder;
};

/* The flow levels, each of which gets every cycle once. */
enum { CYCLE_LEVELS = 4 };

/* What the kernel has had the chance to do since the latest timestamp. */
enum kernel_visit {
    VISIT_NONE,
    VISIT_BEFORE_EXEC, /* anything but an exec */
    VISIT_ANY,
};

struct tracker {
    /* For backends to read. */
    struct job *job;
    struct moment moment;
    struct td_full_context shown; /* what items get */
    uint64_t switch_time;         /* when the thread is next due to change, or NO_TIME */
    uint64_t thread_until;        /* when the thread or its name must next be looked up */
    bool has_mixed_processes;     /* several ran on the CPU, and nothing tells them apart */
    bool has_disputed_thread;     /* the context ID names one thread, and the records another */
    bool may_be_guest;            /* the code is either a guest's or its host's */
    bool awaits_context_id;

    /* The rest is the tracker's. */
    struct trace_source source;
    bool places_by_time;   /* the trace and the records both have times; else the AUX records bound it */
    bool has_just_arrived; /* the thread has taken another's place, and has not yet entered the kernel */
    bool is_in_unclaimed_user_code; /* no guest's kernel entered it, so whose it is goes by the thread */
    uint8_t kernel_visit;
    uint64_t thread_from;
    uint64_t switched_out;      /* when, if it is a switch record that names the thread; else NO_TIME */
    uint64_t ticks_at_trace_on; /* `shown.ticks` as tracing last came on, or NO_TICKS */
    uint64_t offset;
    struct time_bounds bounds; /* at `offset` */
    uint64_t horizon;          /* the trace in hand is no later than this */
    uint64_t mapped_time;      /* of the newest mapping that has run, if the trace's own time lags it */
    uint64_t stale_ticks;      /* for time order: `shown.ticks` as tracing last came on, or NO_TICKS */
    uint64_t context_id;
    int32_t fixed_space; /* stands for the pid in a snapshot, or NO_THREAD */
    uint64_t cycles[CYCLE_LEVELS];
    uint32_t levels_with_cycles;
};

/* Evidence. */

void tracker_init(struct tracker *tracker, struct job *job, const struct trace_source *source);

/* Starts afresh at a stream offset, forgetting all earlier evidence but the cycles that no item has had yet.
 * `ticks` may be NO_TICKS. */
void tracker_begin(struct tracker *tracker, uint64_t offset, uint64_t ticks);

void tracker_pass_bounds(struct tracker *tracker, uint64_t offset);

/* Says how far the trace has got. It matters from tracker->bounds.end on, where another AUX record begins. */
static inline void tracker_reach(struct tracker *tracker, uint64_t offset)
{
    if (UNLIKELY(offset >= tracker->bounds.end))
        tracker_pass_bounds(tracker, offset);
}

/* Completes a timestamp of which the trace at `offset` holds only the low `bits`. NO_TICKS stays so. */
uint64_t tracker_widen_ticks(const struct tracker *tracker, uint64_t offset, uint64_t ticks, unsigned bits);

/* The slow halves of the calls below. */
void tracker_pass_thread(struct tracker *tracker);
void tracker_change_context_id(struct tracker *tracker, uint64_t context_id);

static inline void tracker_move_clock(struct tracker *tracker, uint64_t ticks)
{
    struct td_context *context = &tracker->shown.context;
    tracker->shown.ticks = ticks;
    if (!tracker->source.clock) {
        context->known |= TD_KNOWN_TICKS;
        return;
    }
    context->known |= TD_KNOWN_TICKS | TD_KNOWN_TIME;
    context->time = clock_nanoseconds(tracker->source.clock, ticks);
    if (!tracker->places_by_time)
        return;
    tracker->moment.time = max_u64(context->time, tracker->mapped_time);
    tracker->moment.span = 0;
    tracker->kernel_visit = VISIT_NONE;
    if (UNLIKELY(!time_within(tracker->moment.time, tracker->thread_from, tracker->thread_until)))
        tracker_pass_thread(tracker);
}

static inline void tracker_set_ticks(struct tracker *tracker, uint64_t ticks)
{
    tracker->job->context_owner = NULL;
    tracker->shown.times = 0; /* see context_ordering_ticks */
    tracker_move_clock(tracker, ticks);
}

/* For a format in which a timestamp holds for one record only. */
void tracker_forget_ticks(struct tracker *tracker);

/* Gives a timestamp that lies ahead in the trace, or NO_TICKS if nothing limits its time. Until this is
 * called, the limit is the time of the AUX record. */
void tracker_set_horizon(struct tracker *tracker, uint64_t ticks);

/* Says that the kernel has run, or may have, and so may have changed the process's mappings. */
void tracker_visit_kernel(struct tracker *tracker);

/* Says that flow resumes at an address after a time in the kernel, which the latest timestamp may date from.
 */
void tracker_resume(struct tracker *tracker, uint64_t address);

/* Whether the process's mappings change by the horizon. If not, the two calls above can be left out. */
bool tracker_awaits_mapping(const struct tracker *tracker);

/* No timestamp from the latest one up to the result, exclusive, has reached `time`. NO_TICKS means never. */
uint64_t tracker_ticks_at(const struct tracker *tracker, uint64_t time);

/* The thread's number as the hardware has it, or NO_CONTEXT_ID if the trace does not give it. */
static inline void tracker_set_context_id(struct tracker *tracker, uint64_t context_id)
{
    if (UNLIKELY(context_id != tracker->context_id || tracker->awaits_context_id))
        tracker_change_context_id(tracker, context_id);
}

void tracker_toggle_guest(struct tracker *tracker);

static inline bool tracker_in_guest(const struct tracker *tracker)
{
    return tracker->shown.context.known & TD_KNOWN_GUEST;
}

static inline void tracker_set_guest(struct tracker *tracker, bool in_guest)
{
    if (UNLIKELY(in_guest != tracker_in_guest(tracker)))
        tracker_toggle_guest(tracker);
}

/* For a format that tells a guest's kernel from the host's, but not their user code. User code is a guest's
 * if its kernel enters it. If it is entered in any other way, it is the host's, unless its thread runs
 * guests. */
enum privilege { IN_HOST_KERNEL, IN_GUEST_KERNEL, IN_USER_CODE };
void tracker_set_privilege(struct tracker *tracker, enum privilege privilege);

/* Says that tracing comes on again. The host's kernel may have run unseen, and so may have left a guest. */
void tracker_take_trace_on(struct tracker *tracker);

/* Whether flow has resumed ahead of its timestamp, under a thread that the records go on to switch out. */
static inline bool tracker_may_have_switched(const struct tracker *tracker)
{
    return tracker->shown.ticks == tracker->ticks_at_trace_on && tracker->switched_out != NO_TIME;
}

/* If so, call this with the flow's own timestamp, or NO_TICKS. The flow takes it if it is past the switch. */
void tracker_allow_for_switch(struct tracker *tracker, uint64_t ticks);

/* For a snapshot, whose memory belongs to a core and a privilege level, not to a process. */
void tracker_set_fixed_space(struct tracker *tracker, int32_t space);

static inline bool tracker_is_timed(const struct tracker *tracker)
{
    return tracker->shown.context.known & TD_KNOWN_TIME;
}

static inline bool tracker_switch_is_due(const struct tracker *tracker)
{
    return tracker->shown.context.time >= tracker->switch_time && tracker_is_timed(tracker);
}

/* Makes a switch that is due. `runs` says that the trace shows code running at `offset`. */
void tracker_switch(struct tracker *tracker, uint64_t offset, bool runs);

/* The time of the switch-in record of the switch that is due. Until then it may not have happened yet. */
uint64_t tracker_switch_end(const struct tracker *tracker);

/* Takes the thread that is leaving, so that the switch stays due. */
void tracker_postpone_switch(struct tracker *tracker, uint64_t offset);

/* Code. */

/* What lies at an address that the trace shows running. The trace's time lags, so if nothing is mapped there
 * yet but will be by the horizon, the tracker's moment moves on to that mapping. */
struct region tracker_region(struct tracker *tracker, uint64_t address);

/* Valid until the next call. */
static inline const struct place *tracker_place(const struct tracker *tracker, uint64_t address)
{
    return places_resolve(tracker->job->places, &tracker->moment, address);
}

/* Items. */

/* Time order places an item no earlier than these ticks, which are mostly 0. They take the room of `times`,
 * since sums are never ordered. */
static inline uint64_t context_ordering_ticks(const struct td_full_context *context)
{
    return context->times;
}

/* The ticks at which time order places an item. */
static inline uint64_t context_placed_ticks(const struct td_full_context *context)
{
    return max_u64(context->ticks, context_ordering_ticks(context));
}

/* For flow that has just resumed: whether it is left with the time at which its source last ran. */
static inline bool context_has_stale_time(const struct td_full_context *context)
{
    return context_ordering_ticks(context) == context->ticks;
}

void tracker_order_by_next_ticks(struct tracker *tracker);

/* A piece that starts at a sync point cannot know that flow resumed before it, so no other may go by that. */
void tracker_pass_sync(struct tracker *tracker);

/* Call it before listing flow. Flow that resumes ahead of its timestamp shows the time at which its source
 * last ran, but its thread may have run elsewhere since. So it is ordered by the timestamp that follows, as
 * is flow that has had none yet. A slice may leave out every item that shows that timestamp. */
static ALWAYS_INLINE void tracker_order_flow(struct tracker *tracker)
{
    if (UNLIKELY(tracker->shown.ticks == tracker->stale_ticks))
        tracker_order_by_next_ticks(tracker);
}

/* Makes later items carry this tracker's context. Call it before emitting, whenever evidence may have come.
 */
static ALWAYS_INLINE void tracker_publish(const struct tracker *tracker)
{
    struct job *job = tracker->job;
    if (job->context_owner != tracker) {
        job_set_context(job, &tracker->shown);
        job->context_owner = tracker;
    }
}

/* As tracker_set_ticks and then tracker_publish, for a format in which every item has a timestamp of its own.
 * As a rule only the time has changed. The rest is copied in parts that leave the time out, since a wide load
 * of what was only just stored stalls the processor. */
static ALWAYS_INLINE void tracker_set_item_ticks(struct tracker *tracker, uint64_t ticks)
{
    struct job *job = tracker->job;
    uint32_t known = tracker->shown.context.known;
    tracker_move_clock(tracker, ticks);
    if (UNLIKELY(job->context_owner != tracker || known != tracker->shown.context.known)) {
        job_set_context(job, &tracker->shown);
        job->context_owner = tracker;
        return;
    }
    struct td_full_context *published = &job->contexts[job->count];
    memcpy(published, &job->full_context, offsetof(struct td_context, time));
    published->context.time = job->context.time = tracker->shown.context.time;
    published->context.buffer_start = job->context.buffer_start;
    published->comm = job->full_context.comm;
    published->ticks = job->full_context.ticks = ticks;
    published->times = 0; /* see context_ordering_ticks */
    job->published = published;
}

/* Takes a region's is_assumed, for the items that follow. */
static inline void tracker_set_assumed(struct tracker *tracker, bool is_assumed)
{
    if (UNLIKELY(is_assumed != ((tracker->shown.context.known & TD_KNOWN_ASSUMED) != 0))) {
        tracker->shown.context.known ^= TD_KNOWN_ASSUMED;
        tracker->job->context_owner = NULL;
    }
}

/* Counts cycles, which wait at each flow level until tracker_give_cycles finds them an item. */
static inline void tracker_add_cycles(struct tracker *tracker, uint64_t cycles)
{
    for (size_t i = 0; i < CYCLE_LEVELS; i++)
        tracker->cycles[i] = add_saturating(tracker->cycles[i], cycles);
    tracker->levels_with_cycles = FLOW_LEVELS;
}

/* For items at some levels that are left out, and would have had the cycles. */
static inline void tracker_drop_cycles(struct tracker *tracker, uint32_t levels)
{
    for (size_t i = 0; i < CYCLE_LEVELS; i++)
        tracker->cycles[i] = levels & (uint32_t)TD_LEVEL_BRANCH << i ? 0 : tracker->cycles[i];
    tracker->levels_with_cycles &= ~levels;
}

/* Forgets all but the newest cycles. */
static inline void tracker_limit_cycles(struct tracker *tracker, uint64_t most)
{
    for (size_t i = 0; tracker->levels_with_cycles && i < CYCLE_LEVELS; i++)
        tracker->cycles[i] = min_u64(tracker->cycles[i], most);
    tracker->levels_with_cycles = most ? tracker->levels_with_cycles : 0;
}

/* Puts the cycles that wait at its level on the item last emitted, and on no other. */
static inline void tracker_give_cycles(struct tracker *tracker, struct td_item *item)
{
    uint32_t level = item->kind->level;
    if (LIKELY(!(tracker->levels_with_cycles & level)))
        return;
    uint64_t *waiting = &tracker->cycles[__builtin_ctz(level / TD_LEVEL_BRANCH)];
    /* Only a damaged count is weeks long, which a number field cannot hold. */
    struct td_full_context *own = *waiting < BIT(53) ? job_own_context(tracker->job, item) : NULL;
    if (own) {
        own->context.known |= TD_KNOWN_CYCLES;
        own->cycles = *waiting;
    }
    *waiting = 0;
    tracker->levels_with_cycles &= ~level;
}

/* Publishes, and emits a branch whose two ends may lie in different address spaces. Either address may be
 * NO_ADDRESS. */
struct td_item *tracker_emit_branch_between(struct tracker *tracker, uint64_t offset,
                                            const struct moment *departure, uint64_t from,
                                            const struct moment *arrival, uint64_t to,
                                            enum td_branch_kind kind);

static inline struct td_item *tracker_emit_branch(struct tracker *tracker, uint64_t offset, uint64_t from,
                                                  uint64_t to, enum td_branch_kind kind)
{
    return tracker_emit_branch_between(tracker, offset, &tracker->moment, from, &tracker->moment, to, kind);
}

#endif
