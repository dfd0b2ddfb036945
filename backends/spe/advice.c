#include "backends/spe/advice.h"

#include "core/model/advice.h"
#include "core/perf/filters.h"

/* Without CONTEXT packets, timestamps and switch records together tell the thread. */
static const char *other_way_to_threads(const struct recording *recording)
{
    bool has_switches = recording_has_switch_records(recording);
    if (recording_recorder(recording) != TD_RECORDER_PERF)
        return "";
    if (recording->trace.timed)
        return has_switches ? "" : ", or with --switch-events";
    if (trace_event_option(recording, "ts_enable"))
        return "";
    return has_switches ? ", or with ts_enable=1" : ", or with ts_enable=1 and --switch-events";
}

void spe_advise(struct recording *recording, struct advice *advice)
{
    advice->for_gap[TD_GAP_COLLISION] = advice_format(
        recording, "samples came due while the last was in flight: record with a longer period (%s)",
        recording_recorder(recording) == TD_RECORDER_HIPERF ? "hiperf record --period" : "perf record -c");
    if (!recording->trace.timed)
        advice->for_lack[TD_LACK_TIME] =
            trace_event_option(recording, "ts_enable")
                ? "ts_enable is on, but the file has no usable TIME_CONV record to put them on perf's clock"
                : "record with ts_enable=1";
    /* The driver turns CONTEXT packets on only then. */
    advice->for_lack[TD_LACK_THREAD] =
        advice_format(recording, "record as root on a kernel with CONFIG_PID_IN_CONTEXTIDR%s",
                      other_way_to_threads(recording));
}
