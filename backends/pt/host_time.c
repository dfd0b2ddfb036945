#include "backends/pt/host_time.h"

#include "backends/pt/setup.h"
#include "core/stream/join.h"

/* In nanoseconds. A guest's counter starts when the guest does, which is longer than this after the host. */
enum { TOLERANCE = 1000 * 1000 * 1000 };

/* The time of a CPU's first ITRACE_START or switch record, or 0. perf often turns switch records on first. */
static uint64_t first_record_time(struct places *places, int32_t cpu)
{
    struct moment start = moment_at(NO_THREAD, 0);
    uint64_t time = places_thread_on_cpu(places, cpu, &start)->until;
    return time == NO_TIME ? 0 : time;
}

/* Whether the file goes back to where tracing began. If it does not, as after --switch-output or --overwrite,
 * the host's trace can be much older than any record. The offsets of snapshots and samples do not tell. */
static bool holds_start_of_trace(const struct recording *recording, const struct stream *stream)
{
    const struct buffer *first = stream->buffers.items;
    return !stream_has_snapshots(recording, stream) && first->aux_offset == first->offset;
}

struct host_times host_times_of(const struct tracker *tracker)
{
    const struct recording *recording = tracker->job->recording;
    const struct pt_setup *setup = recording->backend_state;
    const struct trace_source *source = &tracker->source;
    struct host_times times = {.clock = setup->is_clock_recorded ? source->clock : NULL, .last = NO_TIME};
    if (!times.clock || !records_have_times(recording))
        return times;
    if (source->context.known & TD_KNOWN_CPU)
        times.first = first_record_time(tracker->job->places, source->context.cpu);
    times.has_no_earlier_trace = times.first && holds_start_of_trace(recording, source->stream);
    times.last = stream_time_bounds(source->stream, source->stream->info.bytes - 1).latest;
    return times;
}

bool host_times_hold(const struct host_times *times, uint64_t ticks, bool in_guest)
{
    if (!times->clock)
        return true;
    uint64_t time = clock_nanoseconds(times->clock, ticks);
    if (time > add_saturating(times->last, TOLERANCE))
        return false;
    if (times->first && add_saturating(time, TOLERANCE) >= times->first)
        return true;
    return !in_guest && !times->has_no_earlier_trace;
}
