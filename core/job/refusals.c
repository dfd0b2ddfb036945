#include "core/job/refusals.h"

#include "core/model/backend.h"
#include "core/model/error.h"

#include <inttypes.h>

static PRINTF_LIKE(5) void withhold(struct selection *selection, uint32_t levels, enum td_cause cause,
                                    const char *advice, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vformat(&selection->arena, format, arguments);
    va_end(arguments);
    selection->levels &= ~levels;
    selection->refusal = (struct note){cause, message ? message : OUT_OF_MEMORY, advice, TD_NO_OFFSET, 0};
}

struct stream_totals {
    uint64_t bytes, announced_bytes;
    size_t taken_count;
    const struct stream *last_taken;
    bool any_taken, per_thread, any_cpu;
};

static struct stream_totals count_streams(const struct selection *selection,
                                          const struct recording *recording)
{
    struct stream_totals totals = {0};
    ARRAY_EACH (stream, recording->streams) {
        totals.bytes += stream->info.bytes;
        totals.announced_bytes = add_saturating(totals.announced_bytes, stream->info.announced_bytes);
        totals.any_taken |= stream->info.bytes > selection->bytes.first &&
                            selection_takes_stream(selection, recording, stream);
        if (stream->info.bytes && selection_takes_stream(selection, recording, stream)) {
            totals.taken_count++;
            totals.last_taken = stream;
        }
        totals.per_thread |= stream->info.context.known & TD_KNOWN_TID;
        totals.any_cpu |= stream->info.context.known & TD_KNOWN_CPU;
    }
    return totals;
}

/* Takes out the levels that this recording or this build cannot give, and says why. */
static void withhold_levels(struct selection *selection, const struct recording *recording,
                            const struct stream_totals *totals)
{
    const struct backend *backend = recording->backend;
    const struct backend *wanted = selection->asked.format ? backend_named(selection->asked.format) : backend;
    bool may_come = recording->perf.is_growing;
    if (backend == &unknown_backend && !recording->has_aux_info && !totals->bytes)
        withhold(selection, TRACE_LEVELS, TD_CAUSE_NO_DATA,
                 "the level `records` shows what it does hold; a trace needs an event such as arm_spe//, "
                 "cs_etm// or "
                 "intel_pt//",
                 "the file holds no %s trace: it has no AUXTRACE_INFO record and no trace buffers",
                 wanted == backend ? "hardware" : wanted->title);
    else if (backend != wanted && backend != &unknown_backend)
        withhold(selection, TRACE_LEVELS, TD_CAUSE_NO_DATA,
                 "a selection with no `format` takes whichever format the file holds",
                 "the file holds no %s trace, but %s", wanted->title, backend->title);
    else if (!may_come && !totals->bytes && totals->announced_bytes)
        withhold(selection, TRACE_LEVELS, TD_CAUSE_NO_DATA, recording->advice.for_lack[TD_LACK_SAVED_TRACE],
                 "no trace data: the kernel wrote %" PRIu64 " bytes, but none are in the file",
                 totals->announced_bytes);
    else if (!may_come && !totals->bytes)
        withhold(selection, TRACE_LEVELS, TD_CAUSE_NO_DATA, recording->advice.for_lack[TD_LACK_TRACE],
                 "no trace data: the file has a trace header but no trace buffers");
    else if (backend == &unknown_backend || recording->trace.undecodable)
        selection->levels &= ~(uint32_t)DECODED_LEVELS; /* a note already says why */
    else if (selection->levels & backend->library_levels && !backend->library_version)
        withhold(selection, backend->library_levels, TD_CAUSE_NO_BACKEND,
                 arena_format(
                     &selection->arena,
                     "install %s and build again (scripts/run does both), or if CMake calls that too old, "
                     "name a newer one with -DCMAKE_PREFIX_PATH; raw works without it",
                     backend->library_package),
                 "decoding %s needs %s, which this build lacks", backend->title, backend->library);
    else if (selection->levels & DECODED_LEVELS && !(backend->levels & DECODED_LEVELS))
        withhold(selection, DECODED_LEVELS, TD_CAUSE_NO_BACKEND, "the level `raw` shows the bytes",
                 "there is no decoder for %s trace", backend->title);
    else if (!may_come && !totals->any_taken)
        withhold(selection, TRACE_LEVELS, TD_CAUSE_NO_DATA, "the overview lists the streams",
                 "no trace lies in the slice that was asked for");
}

static const char *meaningless_slice(const struct selection *selection, const struct recording *recording,
                                     const struct stream_totals *totals)
{
    const struct td_selection *asked = &selection->asked;
    bool by_thread = asked->pids.count || asked->tids.count;
    if (asked->times.count > 1 || asked->offsets.count > 1)
        return "times and offsets take one span each";
    if (!(asked->levels & TRACE_LEVELS))
        return asked->offsets.count || asked->ids.count
                   ? "`offsets` and `ids` slice a trace, and no trace level was asked for"
                   : NULL;
    if (!(selection->levels & TRACE_LEVELS))
        return NULL;
    if (asked->ids.count && !recording->backend->has_source_ids)
        return "`ids` needs a format with trace IDs, such as CoreSight";
    if (asked->cpus.count && totals->bytes && !totals->any_cpu && !recording->trace.mixes_cpus)
        return "`cpus` cannot apply: this trace does not say which CPU it ran on";
    if (selection->levels & TD_LEVEL_RAW &&
        (asked->times.count || asked->pids.count || (by_thread && !totals->per_thread)))
        return "`times`, `pids` and `tids` cannot apply to raw bytes, which have no time or thread; use "
               "`offsets`, or a decoded level";
    if (asked->times.count && !recording->trace.timed)
        return "`times` cannot apply: this trace has no timestamps on perf's clock";
    if (asked->pids.count && recording->container != CONTAINER_PERF)
        return "`pids` cannot apply: only a perf.data says which process a thread belongs to";
    return NULL;
}

static bool names_one(const struct td_set *set)
{
    return set->count == 1 && set->spans->first == set->spans->last;
}

/* A thread's own stream counts as one, since a thread runs in one place at a time. */
static bool takes_one_source(const struct selection *selection, const struct recording *recording,
                             const struct stream_totals *totals)
{
    if (totals->taken_count != 1)
        return !totals->taken_count;
    return !recording->trace.mixes_sources || totals->per_thread || names_one(&selection->asked.cpus) ||
           names_one(&selection->asked.ids) ||
           !recording->backend->has_several_sources(recording, totals->last_taken);
}

static enum td_status check_order(const struct selection *selection, const struct recording *recording,
                                  const struct stream_totals *totals, struct td_error *error)
{
    const struct td_selection *asked = &selection->asked;
    bool asks_order = asked->flags & TD_SELECT_TIME_ORDER;
    if ((asked->depth && !(asked->levels & STACK_LEVELS)) ||
        (asked->under && !(asked->levels & TD_LEVEL_CALL)))
        return error_set(
            error, TD_BAD_CALL,
            "a depth applies only to calls and backtraces, and a function to be under only to calls");
    if (asked->tail && asked->levels & TD_LEVEL_BACKTRACE)
        return error_set(error, TD_BAD_CALL, "a backtrace is at the trace's tail already");
    if (!asks_order && !(asked->levels & STACK_LEVELS))
        return TD_OK;
    if (!(asked->levels & (TD_LEVEL_RAW | TD_LEVEL_PERF_RECORD | DECODED_LEVELS)))
        return error_set(error, TD_BAD_CALL, "time order needs a level to decode, such as `branch`");
    if (asked->levels & (TD_LEVEL_RAW | TD_LEVEL_PERF_RECORD))
        return error_set(error, TD_BAD_CALL,
                         "only decoded trace can be put in time order, as calls are; raw bytes and perf "
                         "records keep the file's");
    if (!asks_order || recording->trace.has_timestamps || !(selection->levels & DECODED_LEVELS) ||
        takes_one_source(selection, recording, totals))
        return TD_OK;
    const char *advice = recording->advice.for_lack[TD_LACK_TIME];
    return error_set(error, TD_BAD_CALL,
                     "the trace cannot be put in time order: it has several sources and no timestamps; %s",
                     advice ? advice : "record with timestamps, or slice out one source");
}

static enum td_status check_levels(struct selection *selection, const struct recording *recording,
                                   struct td_error *error)
{
    const struct backend *backend = recording->backend;
    uint32_t foreign = selection->levels & TRACE_LEVELS & ~backend->levels;
    if (foreign & STACK_LEVELS)
        return error_set(
            error, TD_BAD_CALL, "%s trace has no call flow%s", backend->title,
            backend->levels & TD_LEVEL_SAMPLE ? ": it holds samples, which can be counted by function" : "");
    if (foreign)
        return error_set(error, TD_BAD_CALL, "%s trace has no level '%s'", backend->title,
                         td_level_name(foreign & -foreign));
    if (selection->levels & TD_LEVEL_PERF_RECORD && recording->container != CONTAINER_PERF &&
        !(selection->asked.levels & TRACE_LEVELS))
        return error_set(error, TD_BAD_CALL, "only a perf.data has perf records");
    char reason[sizeof error->message], other_reason[sizeof reason];
    if (!(selection->levels & DECODED_LEVELS) || !backend->can_decode ||
        backend->can_decode(recording, levels_to_decode(selection->levels), reason, sizeof reason))
        return TD_OK;
    /* Bare trace that gives nothing at all lacks an option, which makes it a wrong call. */
    uint32_t rest = selection->levels & ~(uint32_t)(FLOW_LEVELS | STACK_LEVELS);
    if (selection->asked.flags & TD_SELECT_NO_SUBSET ||
        (recording->container == CONTAINER_BARE && !(rest & TRACE_LEVELS)) ||
        (rest & DECODED_LEVELS && !backend->can_decode(recording, rest, other_reason, sizeof other_reason)))
        return error_set(error, TD_BAD_CALL, "%s", reason);
    withhold(selection, FLOW_LEVELS | STACK_LEVELS, TD_CAUSE_NO_SETTING, NULL, "%s", reason);
    return TD_OK;
}

enum td_status apply_refusals(struct selection *selection, const struct recording *recording,
                              struct td_error *error)
{
    struct stream_totals totals = count_streams(selection, recording);
    if (selection->levels & TRACE_LEVELS)
        withhold_levels(selection, recording, &totals);
    const char *meaningless = meaningless_slice(selection, recording, &totals);
    if (meaningless)
        return error_set(error, TD_BAD_CALL, "%s", meaningless);

    enum td_status status = check_levels(selection, recording, error);
    return status == TD_OK ? check_order(selection, recording, &totals, error) : status;
}
