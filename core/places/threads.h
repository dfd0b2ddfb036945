/* Which thread ran on each CPU, and each thread's process and name, through time.
 *
 * The records are gathered into one history for each CPU and one for each tid, which are then sorted by time.
 * A look-up is a binary search, and its answer says for how long it holds, so that callers can keep it. */
#ifndef PLACES_THREADS_H
#define PLACES_THREADS_H

#include "core/perf/records.h"
#include "core/places/region.h"

/* A thread, and the times for which the answer holds: from <= time < until. */
struct thread_interval {
    int32_t pid, tid; /* or NO_THREAD */
    uint64_t from, until;
    uint32_t record_type; /* the record that says so, or 0 */
    bool is_mixed;        /* several processes ran in a span of time, so there is no pid */
    bool is_disputed;     /* the trace names one thread and the records another, so there is no tid */
    bool is_unborn;       /* it was asked for by tid, at a time before the fork that first makes it */
    uint64_t file_offset;
    const struct td_text *name; /* only when asked for by tid; may be NULL */
};

/* Whether the trace's context IDs number threads as the records do. The hardware always has the host's
 * numbers, and a recorder in a PID namespace gets the namespace's. */
enum tid_numbering {
    NUMBERING_SAME, /* or nothing speaks against it */
    NUMBERING_DIFFERS,
    NUMBERING_IN_DOUBT,
    NUMBERING_UNTESTED, /* a sample of the trace is being decoded, to find out */
};

/* What a context ID names, beside the thread that the records say ran then. */
enum context_id_match {
    MATCH_SAME_THREAD,
    MATCH_OTHER_THREAD,
    MATCH_IMPOSSIBLE, /* a thread that does not exist, or whose trace cannot be in this buffer */
    MATCH_COUNT,
};

struct threads {
    struct table by_cpu, by_tid;
    struct arena names;
    const struct event *sched_switch; /* the tracepoint, if it was recorded */
    size_t next_pid_offset;           /* in its samples' raw data */
    int32_t only_process;             /* NO_THREAD unless the records name exactly one */
    bool has_switches;                /* ITRACE_START alone does not tell of every thread that ran */
    bool has_times;                   /* else a record's place in the file stands for its time */
    bool traces_idle;                 /* the idle thread, which runs only the kernel, can leave trace */
    enum tid_numbering numbering;
    uint64_t matches[MATCH_COUNT]; /* counted while that is untested */
    ARRAY(struct naming) namings;  /* only until threads_finish */
};

/* The time from which a record holds. One that lacks a time where others have one always did. */
static inline uint64_t record_time(const struct threads *threads, const struct record *record)
{
    if (record->context.known & TD_KNOWN_TIME)
        return settled_time(record->context.time);
    return threads->has_times ? 0 : settled_time(record->file_offset);
}

void threads_init(struct threads *threads, const struct recording *recording);

/* Records may come in any order. Each is false when memory runs out. */
bool threads_take_record(struct threads *threads, const struct record *record);
bool threads_finish(struct threads *threads);
void threads_free(struct threads *threads);

/* Steps through the threads that may have left trace, with a `position` that starts at 0. False past the
 * last. A CPU's switch records can name any thread of the system, and a thread that none names did not run.
 */
bool threads_next_traced(const struct threads *threads, size_t *position, int32_t *tid);

struct thread_interval threads_with_tid(const struct threads *threads, int32_t tid, uint64_t time);

/* When a CPU's latest switch up to `time` was over: the time of its switch-in record, which can be later. */
uint64_t threads_switch_end(const struct threads *threads, int32_t cpu, uint64_t time);

/* What all the threads that ran on a CPU between two times, inclusive, have in common. `bookmark`, which
 * the caller keeps from call to call, only speeds up the search. Start it at 0. */
struct thread_interval threads_on_cpu_between(const struct threads *threads, int32_t cpu, uint64_t earliest,
                                              uint64_t latest, size_t *bookmark);

#endif
