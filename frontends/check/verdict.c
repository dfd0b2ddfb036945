/* From a stream's counts to a verdict and advice. */
#include "check/check.h"

const char *const verdict_names[VERDICT_COUNT] = {"ok",         "no-data", "no-sync",      "no-image",
                                                  "no-backend", "damaged", "unattributed", "no-setting"};

static const struct problem *commonest_error(const struct problem *problems, size_t count,
                                             enum td_cause cause)
{
    const struct problem *commonest = NULL;
    for (size_t i = 0; i < count; i++)
        if (!problems[i].is_gap && problems[i].cause == cause &&
            (!commonest || problems[i].count > commonest->count))
            commonest = &problems[i];
    return commonest;
}

static void decide(struct finding *finding, enum verdict verdict, const struct problem *reason,
                   const char *advice)
{
    finding->verdict = verdict;
    finding->reason = reason;
    finding->advice = reason && reason->advice ? reason->advice : advice;
}

/* A stream that gave nothing at all was never decoded, and an error of the whole file says why. */
static bool judge_undecoded(struct finding *finding, const struct check_result *result)
{
    if (finding->counts.packet_count || finding->errors || finding->counts.cells.unsynced)
        return false;
    const struct problem *reason =
        commonest_error(result->file_problems, result->file_problem_count, TD_CAUSE_NO_BACKEND);
    if (reason)
        decide(finding, VERDICT_NO_BACKEND, reason, "--dump raw shows the bytes");
    else if (result->file_problem_count)
        decide(finding, VERDICT_DAMAGED, result->file_problems, "--dump raw shows the bytes");
    return result->file_problem_count;
}

static bool judge_errors(struct finding *finding)
{
    const struct problem *problems = finding->problems, *reason;
    size_t count = finding->problem_count;
    if ((reason = commonest_error(problems, count, TD_CAUSE_NO_SYNC)))
        decide(finding, finding->counts.sync_points ? VERDICT_DAMAGED : VERDICT_NO_SYNC, reason,
               "--dump raw shows the bytes");
    else if (finding->stream.cut_short)
        decide(finding, VERDICT_DAMAGED, NULL, "the file ends inside this stream: copy it again");
    else if ((reason = commonest_error(problems, count, TD_CAUSE_DAMAGED)))
        decide(finding, VERDICT_DAMAGED, reason,
               "--dump raw,packet with --offset shows the trace around the first error");
    else if ((reason = commonest_error(problems, count, TD_CAUSE_NO_BACKEND)))
        decide(finding, VERDICT_NO_BACKEND, reason, "--dump raw shows the bytes");
    else if ((reason = commonest_error(problems, count, TD_CAUSE_NO_SETTING)))
        decide(finding, VERDICT_NO_SETTING, reason, "--dump raw shows the bytes");
    else if ((reason = commonest_error(problems, count, TD_CAUSE_NO_IMAGE)))
        decide(finding, VERDICT_NO_IMAGE, reason, "name a folder that holds the binaries with --symdir");
    return finding->verdict != VERDICT_OK;
}

static bool judge_emptiness(struct finding *finding, const struct check_result *result)
{
    const struct stream_counts *counts = &finding->counts;
    if (!counts->packet_count && counts->cells.unsynced)
        decide(finding, VERDICT_NO_SYNC, NULL, result->lack_advice[TD_LACK_SYNC]);
    else if (!counts->has_more_than_padding || (!finding->is_packets_only && !counts->operations.all))
        decide(finding, VERDICT_NO_DATA, NULL, result->lack_advice[TD_LACK_TRACE]);
    return finding->verdict != VERDICT_OK;
}

/* A recorder is there to say which process and binary ran. Without one, any clue will do. */
static bool judge_attribution(struct finding *finding, const struct check_result *result)
{
    const struct attribution *known = &finding->counts.operations;
    bool has_owner = known->with_thread || known->with_process;
    bool is_unattributed = result->has_sideband ? !has_owner || !known->with_binary
                                                : !has_owner && !known->with_binary && !known->with_time;
    if (!known->all || !is_unattributed)
        return false;
    decide(
        finding, VERDICT_UNATTRIBUTED, NULL,
        result->lack_advice[result->has_sideband && !known->with_process ? TD_LACK_THREAD : TD_LACK_BINARY]);
    return true;
}

void judge(struct finding *finding, const struct check_result *result)
{
    if (!finding->stream.bytes && !finding->errors) {
        decide(finding, VERDICT_NO_DATA,
               commonest_error(result->file_problems, result->file_problem_count, TD_CAUSE_NO_DATA),
               result->lack_advice[finding->stream.announced_bytes ? TD_LACK_SAVED_TRACE : TD_LACK_TRACE]);
        return;
    }
    if (judge_undecoded(finding, result) || judge_errors(finding) || judge_emptiness(finding, result) ||
        judge_attribution(finding, result))
        return;
    for (size_t i = 0; i < finding->problem_count && !finding->advice; i++)
        if (finding->problems[i].is_gap)
            finding->advice = result->gap_advice[finding->problems[i].cause];
}
