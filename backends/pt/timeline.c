#include "backends/pt/timeline.h"

enum { TSC_BITS = 56 };

static uint64_t counter_at(const struct clock *clock, uint64_t time)
{
    __extension__ unsigned __int128 scaled = (unsigned __int128)(time - clock->zero) << clock->shift;
    return (uint64_t)(scaled / clock->mult);
}

/* The packet lacks the counter's top byte: take the value nearest to the reference. */
static uint64_t time_of(const struct timeline *timeline, uint64_t tsc)
{
    if (tsc == NO_TSC || !timeline->job->recording->timed)
        return NO_TIME;
    uint64_t lowest = timeline->reference - min_u64(timeline->reference, BIT(TSC_BITS - 1));
    return clock_nanoseconds(&timeline->setup->clock, lowest + ((tsc - lowest) & low_bits(TSC_BITS)));
}

void timeline_set_tsc(struct timeline *timeline, uint64_t tsc)
{
    if (tsc == timeline->tsc)
        return;
    timeline->tsc = tsc;
    timeline->moment.time = time_of(timeline, tsc);
    if (timeline->moment.time == NO_TIME)
        return;
    timeline->job->context.time = timeline->moment.time;
    timeline->job->context.known |= TD_KNOWN_TIME;
    job_update_context(timeline->job);
}

static void set_thread(struct timeline *timeline, int32_t pid, int32_t tid)
{
    struct td_context *context = &timeline->job->context;
    context->known &= ~(uint32_t)(TD_KNOWN_PID | TD_KNOWN_TID);
    context->known |= (pid != NO_THREAD ? TD_KNOWN_PID : 0U) | (tid != NO_THREAD ? TD_KNOWN_TID : 0U);
    context->pid = timeline->moment.pid = pid;
    context->tid = tid;
    job_update_context(timeline->job);
}

static struct thread_interval thread_of_buffer(struct places *places, const struct buffer *buffer,
                                               uint64_t time)
{
    bool is_named = buffer->tid > 0; /* simpleperf always writes 0 */
    int32_t pid =
        is_named ? places_thread(places, buffer->tid, time)->pid : places_threads(places)->only_process;
    return (struct thread_interval){.pid = pid, .tid = is_named ? buffer->tid : NO_THREAD, .until = NO_TIME};
}

static struct thread_interval tenancy_at(const struct timeline *timeline, uint64_t time)
{
    const struct stream *stream = timeline->stream;
    struct moment moment = moment_at(NO_THREAD, time);
    struct thread_interval thread =
        *places_thread_on_cpu(timeline->job->places, stream->info.context.cpu, &moment);
    return thread.record_type || thread.until != NO_TIME
               ? thread
               : thread_of_buffer(timeline->job->places, stream->buffers.items, time);
}

void timeline_switch(struct timeline *timeline, uint64_t offset, bool runs)
{
    struct thread_interval tenancy = tenancy_at(timeline, timeline->moment.time);
    /* The trace's time lags. Code that runs when no thread is on record is that of the next to arrive. */
    if (runs && tenancy.tid == NO_THREAD && tenancy.until != NO_TIME && tenancy.until <= timeline->horizon)
        tenancy = tenancy_at(timeline, tenancy.until);
    /* Until then the switch stays due. */
    if (tenancy.tid != NO_THREAD || tenancy.until == NO_TIME)
        timeline->switch_time = tenancy.until;
    if (timeline->job->context.tid == tenancy.tid && timeline->moment.pid == tenancy.pid)
        return;
    set_thread(timeline, tenancy.pid, tenancy.tid);
    flow_sideband(timeline->flow, offset, tenancy.record_type, tenancy.file_offset);
}

static void find_tenants(const struct timeline *timeline, struct tenants *tenants)
{
    *tenants = (struct tenants){timeline->stream, NO_THREAD, NO_THREAD, false};
    for (uint64_t time = 0; time != NO_TIME;) {
        struct thread_interval tenancy = tenancy_at(timeline, time);
        time = tenancy.until;
        if (tenancy.pid == NO_THREAD)
            continue;
        if (tenants->pid == NO_THREAD) {
            *tenants = (struct tenants){timeline->stream, tenancy.pid, tenancy.tid, false};
        } else if (tenancy.pid != tenants->pid) {
            *tenants = (struct tenants){timeline->stream, NO_THREAD, NO_THREAD, true};
            return;
        } else if (tenancy.tid != tenants->tid) {
            tenants->tid = NO_THREAD;
        }
    }
}

/* With no time to place the switches by, only what all of the CPU's threads share is known. */
static void take_untimed_thread(struct timeline *timeline, uint64_t offset)
{
    struct job *job = timeline->job;
    struct tenants *tenants = timeline->tenants;
    if (tenants->stream != timeline->stream)
        find_tenants(timeline, tenants);
    set_thread(timeline, tenants->pid, tenants->tid);
    if (tenants->are_mixed && !job->recording->timed && job->levels & FLOW_LEVELS)
        emit_error(job, offset, TD_CAUSE_NO_SETTING,
                   "several processes ran on this CPU, and the trace has no time to tell them apart by",
                   "record with tsc=1, or with --per-thread");
}

void timeline_begin_segment(struct timeline *timeline, uint64_t offset, uint64_t tsc, uint64_t next_tsc)
{
    struct job *job = timeline->job;
    const struct stream *stream = timeline->stream;
    timeline->reference = stream_buffer_at(stream, offset)->reference;
    if (stream->in_samples && job->recording->timed)
        timeline->reference = counter_at(&timeline->setup->clock, timeline->reference);
    timeline->horizon = time_of(timeline, next_tsc);
    timeline->switch_time = timeline->moment.time = NO_TIME;
    timeline->tsc = NO_TSC;
    job->context.known &= ~(uint32_t)TD_KNOWN_TIME;
    timeline_set_tsc(timeline, tsc);

    const struct td_context *owner = &stream->info.context;
    set_thread(timeline, NO_THREAD, NO_THREAD);
    if (owner->known & TD_KNOWN_TID) {
        int32_t pid = places_thread(job->places, owner->tid, timeline->moment.time)->pid;
        set_thread(timeline, pid == NO_THREAD && owner->known & TD_KNOWN_PID ? owner->pid : pid, owner->tid);
    } else if (owner->known & TD_KNOWN_CPU) {
        timeline->switch_time = 0;
        if (timeline->moment.time == NO_TIME)
            take_untimed_thread(timeline, offset);
    } else {
        struct thread_interval tenancy = thread_of_buffer(job->places, stream->buffers.items, NO_TIME);
        set_thread(timeline, tenancy.pid, tenancy.tid);
    }
}
