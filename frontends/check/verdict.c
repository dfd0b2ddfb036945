/* From a stream's counts to a verdict, advice and a picture. */
#include "check/check.h"

const char *const verdict_names[VERDICT_COUNT] = {"ok",       "no-data",    "no-sync",
                                                  "no-image", "no-backend", "damaged"};

static const char *const gap_advice[TD_GAP_COUNT] = {
    [TD_GAP_OVERFLOW] = "the hardware made trace faster than it could store it: turn off cycle counts and "
                        "timing, or trace less with a filter",
    [TD_GAP_TRUNCATION] = "the AUX buffer filled: record with a larger AUX buffer (perf record -m,64M; "
                          "simpleperf --aux-buffer-size)",
    [TD_GAP_COLLISION] = "samples collided: record with a longer period (perf record -c)",
    [TD_GAP_BARRIER] = "the trace sink wrapped: record with a larger AUX buffer, or trace less with a filter",
    [TD_GAP_MISSING] = "the recorder fell behind: record with a larger AUX buffer, or to a faster disk",
};

static const struct problem *first_error(const struct problem *problems, size_t count, enum td_cause cause)
{
    for (size_t i = 0; i < count; i++)
        if (!problems[i].is_gap && problems[i].cause == cause)
            return &problems[i];
    return NULL;
}

static void decide(struct finding *finding, enum verdict verdict, const struct problem *reason,
                   const char *advice)
{
    finding->verdict = verdict;
    finding->advice = reason && reason->advice ? reason->advice : advice;
}

/* A stream that gave nothing at all was never decoded, and an error of the whole file says why. */
static bool judge_undecoded(struct finding *finding, const struct check_result *result)
{
    if (finding->counts.packets || finding->errors ||
        finding->counts.lost == low_bits((unsigned)min_u64(finding->stream.bytes, PICTURE_WIDTH)))
        return false;
    const struct problem *reason =
        first_error(result->file_problems, result->file_problem_count, TD_CAUSE_NO_BACKEND);
    if (reason)
        decide(finding, VERDICT_NO_BACKEND, reason, "--dump raw shows the bytes");
    else if (result->file_problem_count)
        decide(finding, VERDICT_DAMAGED, result->file_problems, "--dump raw shows the bytes");
    return result->file_problem_count;
}

static void judge_decoded(struct finding *finding)
{
    const struct problem *problems = finding->problems, *reason;
    size_t count = finding->problem_count;
    if ((reason = first_error(problems, count, TD_CAUSE_NO_SYNC)) ||
        (!finding->counts.packets && !finding->errors))
        decide(finding, finding->counts.sync_points ? VERDICT_DAMAGED : VERDICT_NO_SYNC, reason,
               "--dump raw shows the bytes; record with a larger AUX buffer, so that it holds a sync point");
    else if (finding->stream.cut_short)
        decide(finding, VERDICT_DAMAGED, NULL, "the file ends inside this stream: copy it again");
    else if ((reason = first_error(problems, count, TD_CAUSE_DAMAGED)))
        decide(finding, VERDICT_DAMAGED, reason,
               "--dump raw,packet with --offset shows the trace around the first error");
    else if ((reason = first_error(problems, count, TD_CAUSE_NO_BACKEND)) ||
             (reason = first_error(problems, count, TD_CAUSE_NO_SETTING)))
        decide(finding, VERDICT_NO_BACKEND, reason, "--dump raw shows the bytes");
    else if ((reason = first_error(problems, count, TD_CAUSE_NO_IMAGE)))
        decide(finding, VERDICT_NO_IMAGE, reason, "name a folder that holds the binaries with --symdir");
    else if (!finding->counts.has_more_than_padding)
        decide(finding, VERDICT_NO_DATA, NULL,
               "the stream is only padding: record for longer, with a shorter period or a wider filter");
    else
        for (size_t i = 0; i < count && !finding->advice; i++)
            finding->advice = problems[i].is_gap ? gap_advice[problems[i].cause] : NULL;
}

static void draw(struct finding *finding)
{
    const struct stream_counts *counts = &finding->counts;
    size_t width = min_u64(finding->stream.bytes, PICTURE_WIDTH);
    for (size_t i = 0; i < width; i++) {
        uint64_t cells = i + 1 == width ? ~low_bits((unsigned)i) : BIT(i);
        bool cut_here = finding->stream.cut_short && i + 1 == width;
        finding->picture[i] = (char)(counts->damaged & cells || cut_here ? 'X'
                                     : counts->lost & cells              ? '~'
                                     : counts->codeless & cells          ? '?'
                                     : counts->sound & cells             ? '#'
                                                                         : '.');
    }
}

void judge(struct finding *finding, const struct check_result *result)
{
    if (!finding->stream.bytes)
        decide(finding, VERDICT_NO_DATA,
               first_error(result->file_problems, result->file_problem_count, TD_CAUSE_NO_DATA),
               "the kernel wrote trace that is not in the file: record with a larger AUX buffer");
    else if (!judge_undecoded(finding, result))
        judge_decoded(finding);
    draw(finding);
}
