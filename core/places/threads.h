/* Which thread ran on each CPU, and which process each thread belonged to, through time. */
#ifndef PLACES_THREADS_H
#define PLACES_THREADS_H

#include "core/perf/records.h"
#include "core/places/places.h"

struct threads {
    struct table by_cpu, by_tid;
    const struct event *sched_switch; /* the tracepoint, if it was recorded */
    size_t next_pid_offset;           /* in its samples' raw data */
    int32_t only_process;             /* NO_THREAD unless the records name exactly one */
};

/* The time from which a record holds: one without a time always did. */
static inline uint64_t record_time(const struct record *record)
{
    return record->context.known & TD_KNOWN_TIME ? settled_time(record->context.time) : 0;
}

void threads_init(struct threads *threads, const struct recording *recording);

/* Records may come in any order. False when memory runs out. */
bool threads_take_record(struct threads *threads, const struct record *record);
void threads_finish(struct threads *threads);
void threads_free(struct threads *threads);

struct tenancy threads_on_cpu(const struct threads *threads, int32_t cpu, uint64_t time);
struct tenancy threads_with_tid(const struct threads *threads, int32_t tid, uint64_t time);

#endif
