#include "backends/pt/host_time.h"

#include "backends/pt/setup.h"

/* In nanoseconds. A guest's counter starts when the guest does, which is longer than this after the host. */
enum { TOLERANCE = 1000 * 1000 * 1000 };

/* The time of the record that the kernel writes before a CPU's first trace, or 0. */
static uint64_t trace_start(struct places *places, int32_t cpu)
{
    struct moment moment = moment_at(NO_THREAD, 0);
    const struct thread_interval *thread = places_thread_on_cpu(places, cpu, &moment);
    if (thread->record_type || thread->until == NO_TIME)
        return 0;
    moment.time = thread->until;
    return places_thread_on_cpu(places, cpu, &moment)->record_type == RECORD_ITRACE_START ? moment.time : 0;
}

struct host_times host_times_of(const struct tracker *tracker)
{
    const struct recording *recording = tracker->job->recording;
    const struct pt_setup *setup = recording->backend_state;
    const struct trace_source *source = &tracker->source;
    struct host_times times = {setup->is_clock_recorded ? source->clock : NULL, 0, NO_TIME};
    if (!times.clock || !records_have_times(recording))
        return times;
    if (source->context.known & TD_KNOWN_CPU)
        times.first = trace_start(tracker->job->places, source->context.cpu);
    times.last = stream_time_bounds(source->stream, source->stream->info.bytes - 1).latest;
    return times;
}

bool host_times_hold(const struct host_times *times, uint64_t ticks, bool in_guest)
{
    if (!times->clock)
        return true;
    uint64_t time = clock_nanoseconds(times->clock, ticks);
    return (times->first || !in_guest) && add_saturating(time, TOLERANCE) >= times->first &&
           time <= add_saturating(times->last, TOLERANCE);
}
