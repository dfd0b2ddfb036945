#include "backends/etm/advice.h"

#include "backends/etm/units.h"
#include "core/model/advice.h"
#include "core/perf/filters.h"

/* Only TRBE writes trace without frames. */
static bool is_from_trbe(const struct recording *recording)
{
    ARRAY_EACH (stream, recording->streams)
        if (framing_of_flags(stream->aux_flags) == FRAMING_NONE)
            return true;
    return false;
}

static const char *costliest_option(const struct recording *recording, bool is_simpleperf)
{
    if (trace_event_option(recording, "branch_broadcast"))
        return "without branch_broadcast, or ";
    if (trace_event_option(recording, "cycacc"))
        return is_simpleperf ? "without --record-cycles, or " : "without cycacc, or ";
    return is_simpleperf && trace_event_option(recording, "timestamp") ? "without --record-timestamp, or "
                                                                       : "";
}

void etm_advise(struct recording *recording, struct advice *advice)
{
    bool is_simpleperf = recording_recorder(recording) == TD_RECORDER_SIMPLEPERF;
    const char *filter = advice_address_filter(recording), *larger_buffer = advice_larger_buffer(recording);
    advice->for_gap[TD_GAP_OVERFLOW] =
        advice_format(recording, "the trace unit made trace faster than its sink took it: record %swith %s",
                      costliest_option(recording, is_simpleperf), filter);
    if (!recording->trace.snapshots)
        advice->for_gap[TD_GAP_WRAP] = advice_format(recording,
                                                     "TRBE stops at the end of its room in the AUX buffer "
                                                     "until its interrupt is served, which costs a "
                                                     "little trace each time; it stops less often with %s",
                                                     larger_buffer);
    /* An ETR goes round a buffer as large as the AUX buffer, and is emptied only when tracing stops. */
    if (!is_from_trbe(recording) && !recording->trace.snapshots)
        advice->for_gap[TD_GAP_TRUNCATION] = advice->for_gap[TD_GAP_BARRIER] =
            advice->for_gap[TD_GAP_DISABLED] =
                advice_format(recording,
                              "the sink wrapped and overwrote older trace: record with %s, or with %s",
                              larger_buffer, filter);

    /* simpleperf records nothing that relates timestamps to its clock. */
    if (!recording->trace.timed && !is_simpleperf)
        advice->for_lack[TD_LACK_TIME] =
            trace_event_option(recording, "timestamp")
                ? "the timestamps are not known to be on perf's clock: that takes the virtual counter "
                  "(ts_source 1, from Armv8.4) and a perf that records it"
                : "record with cs_etm/timestamp=1/";
    advice->for_lack[TD_LACK_THREAD] = is_simpleperf || trace_event_option(recording, "contextid1") ||
                                               trace_event_option(recording, "contextid2")
                                           ? "record on a kernel with CONFIG_PID_IN_CONTEXTIDR"
                                           : "record with cs_etm/contextid=1/, or with --per-thread";
}
