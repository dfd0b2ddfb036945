#include "backends/pt/advice.h"

#include "core/model/advice.h"
#include "core/perf/filters.h"

void pt_advise(struct recording *recording, struct advice *advice)
{
    const char *less_timing = trace_event_option(recording, "cyc")   ? "cyc=0, or with "
                              : trace_event_option(recording, "mtc") ? "mtc=0, or with "
                                                                     : "";
    advice->for_gap[TD_GAP_OVERFLOW] =
        advice_format(recording, "the CPU made trace faster than it could store it: record with %s%s",
                      less_timing, advice_address_filter(recording));
    if (trace_event_option(recording, "psb_period"))
        advice->for_lack[TD_LACK_SYNC] =
            advice_format(recording, "%s, or with a lower psb_period", advice->for_lack[TD_LACK_SYNC]);

    bool lacks_tsc = !recording->trace.timed && !trace_event_option(recording, "tsc");
    if (!recording->trace.timed)
        advice->for_lack[TD_LACK_TIME] =
            lacks_tsc ? "record with tsc=1"
                      : "the recording kernel did not relate the TSC to perf's clock, as happens in a guest";
    advice->for_lack[TD_LACK_THREAD] = lacks_tsc ? "record with tsc=1, or with --per-thread"
                                       : recording->trace.timed && !recording_has_switch_records(recording)
                                           ? "record with --switch-events, or with --per-thread"
                                           : "record with --per-thread";
}
