#include "core/model/advice.h"

#include "base/os.h"
#include "core/model/wording.h"

#define GIVE_MEMORY "give a copy of that memory in `images` as FILE@ADDRESS"

enum { FEATURE_ETM_BRANCH_LIST = 133 };

const char *advice_format(struct recording *recording, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vformat(&recording->arena, format, arguments);
    va_end(arguments);
    recording_allocated(recording, text);
    return text;
}

const char *advice_larger_buffer(const struct recording *recording)
{
    enum td_recorder recorder = recording_recorder(recording);
    if (recorder == TD_RECORDER_SIMPLEPERF)
        return "a larger AUX buffer (simpleperf record --aux-buffer-size)";
    if (recorder == TD_RECORDER_HIPERF)
        return "a longer period (hiperf record --period), since hiperf's AUX buffer has a fixed size";
    if (recording->perf.samples_hold_trace)
        return "more trace in each sample (perf record --aux-sample=SIZE)";
    return recording->trace.snapshots ? "larger snapshots (perf record -SSIZE -m,SIZE)"
                                      : "a larger AUX buffer (perf record -m,SIZE)";
}

const char *advice_address_filter(const struct recording *recording)
{
    ARRAY_EACH (filter, recording->filters)
        if (strcmp(filter->name, "address") == 0)
            return "a narrower address filter";
    return recording_recorder(recording) == TD_RECORDER_SIMPLEPERF
               ? "an address filter (simpleperf record --addr-filter)"
               : "an address filter (perf record --filter)";
}

bool recording_has_switch_records(const struct recording *recording)
{
    ARRAY_EACH (event, recording->perf.events)
        if (event->flags & EVENT_CONTEXT_SWITCH || (event->name && strstr(event->name, "sched_switch")))
            return true;
    return false;
}

static const char *for_dropped_trace(const struct recording *recording)
{
    if (recording->perf.unfinished)
        return "the recorder stopped before it saved the trace: record again, and let it finish";
    switch (recording_recorder(recording)) {
    case TD_RECORDER_SIMPLEPERF:
        return recording->perf.features[FEATURE_ETM_BRANCH_LIST].next
                   ? "simpleperf turned the trace into branch lists: record without --decode-etm"
                   : "simpleperf's own buffer filled: record with a larger --user-buffer-size";
    case TD_RECORDER_HIPERF:
        return "hiperf fell behind: record with a longer period (hiperf record --period)";
    default:
        return recording->trace.snapshots
                   ? "no snapshot was taken: send perf SIGUSR2, or record with -Se for one at exit"
                   : "if perf inject wrote this file, use the one that it read; else record again";
    }
}

static const char *for_empty_trace(const struct recording *recording)
{
    if (recording->trace.snapshots && !recording->arrivals.count)
        return for_dropped_trace(recording);
    return recording->filters.count ? "check that the workload ran on a traced CPU, and that the recording "
                                      "filters let it through"
                                    : "check that the workload ran on a traced CPU while it was recorded";
}

static void advise_on_recording(struct recording *recording, struct advice *advice)
{
    const char *larger_buffer = advice_larger_buffer(recording);
    bool is_perf = recording_recorder(recording) == TD_RECORDER_PERF;
    advice->for_gap[TD_GAP_TRUNCATION] = advice_format(
        recording, "the AUX buffer filled before the recorder emptied it: record with %s", larger_buffer);
    advice->for_gap[TD_GAP_MISSING] =
        is_perf
            ? advice_format(recording, "perf fell behind: record with %s, or to a faster disk", larger_buffer)
            : for_dropped_trace(recording);
    advice->for_lack[TD_LACK_TRACE] = for_empty_trace(recording);
    advice->for_lack[TD_LACK_SAVED_TRACE] = for_dropped_trace(recording);
    advice->for_lack[TD_LACK_SYNC] =
        recording->trace.snapshots || recording->perf.samples_hold_trace
            ? advice_format(recording, "the level `raw` shows the bytes; record with %s", larger_buffer)
            : "the level `raw` shows the bytes; record for longer, so that the trace holds a sync point";
    advice->for_lack[TD_LACK_RECORDS] =
        "records were lost, so code may be tied to the wrong thread or binary: "
        "record with a larger buffer for them (-m PAGES)";
    advice->for_lack[TD_LACK_BINARY] =
        recording->perf.lost_records
            ? "its mapping may be among the lost records: record with a larger buffer for them "
              "(-m PAGES), or " GIVE_MEMORY
            : "no record maps it: " GIVE_MEMORY;
}

static bool has_kcore(struct recording *recording)
{
    const char *path =
        recording->directory ? advice_format(recording, "%s/kcore_dir", recording->directory) : NULL;
    return path && os_path_status(path).type == OS_DIRECTORY;
}

static void advise_on_code(struct recording *recording, struct advice *advice)
{
    const struct td_open_options *options = &recording->options;
    enum td_recorder recorder = recording_recorder(recording);
    bool can_add_kcore = recorder == TD_RECORDER_PERF && !has_kcore(recording);
    const char *kernel_memory = can_add_kcore ? "record with --kcore, or " GIVE_MEMORY : GIVE_MEMORY;
    advice->kernel_memory = kernel_memory;
    advice->kernel = options->vmlinux ? kernel_memory
                     : can_add_kcore  ? "record with --kcore, or give the kernel with `vmlinux`"
                                      : "give the kernel with `vmlinux`";
    advice->generated = recorder == TD_RECORDER_PERF ? "run perf inject --jit, or " GIVE_MEMORY : GIVE_MEMORY;
    advice->vdso = recorder == TD_RECORDER_PERF
                       ? "perf archive on the traced machine packs its vdso: unpack that, and give it with "
                         "`buildid_dir`"
                       : GIVE_MEMORY;
    const char *where = options->symdirs && *options->symdirs
                            ? "it is under none of `symdirs`: add the directory that has it"
                            : "give its directory with `symdirs`";
    advice->binary =
        advice_format(recording, "%s%s", where,
                      recorder == TD_RECORDER_SIMPLEPERF
                          ? "; simpleperf's binary_cache_builder.py pulls binaries from the device"
                      : recorder == TD_RECORDER_PERF ? "; perf archive packs binaries for `buildid_dir`"
                                                     : "");
}

void advice_prepare(struct recording *recording)
{
    struct advice *advice = &recording->advice;
    advise_on_code(recording, advice);
    if (recording->container == CONTAINER_PERF) {
        advise_on_recording(recording, advice);
        if (recording->advise)
            recording->advise(recording, advice);
    } else {
        advice->for_lack[TD_LACK_BINARY] =
            recording->container == CONTAINER_BARE
                ? "give the code in `images` as FILE[@ADDRESS]"
                : "no memory dump of the snapshot holds it: give the code in `images` as FILE[@ADDRESS]";
        advice->for_lack[TD_LACK_SYNC] =
            "the level `raw` shows the bytes; check their format, or capture enough to hold a sync point";
        advice->for_gap[TD_GAP_OVERFLOW] = "the CPU made trace faster than it could be stored: trace less";
    }
    const char *for_time = advice->for_lack[TD_LACK_TIME];
    advice->two_binaries = advice_format(recording, GIVE_THE_ONE_THAT_RAN "%s%s",
                                         for_time ? "; as for time, " : "", for_time ? for_time : "");
    struct line room; /* td_reader_lack_advice gives these out as they are */
    for (size_t lack = 0; lack < TD_LACK_COUNT; lack++)
        if (reword(recording, advice->for_lack[lack], &room) == room.text)
            advice->for_lack[lack] = advice_format(recording, "%s", room.text);
}
