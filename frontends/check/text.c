/* The findings for a person, kept to about a screen. JSON has every detail. */
#include "check/check.h"
#include "figures.h"

#include <inttypes.h>

enum {
    LINE_WIDTH = 100,
    MAX_ERRORS = 4,
    MAX_BINARIES = 12,
    MAX_DETAILED_STREAMS = 2,
    MAX_STREAMS_WITH_ERRORS = 4,
    MAX_STREAMS = 8,
    MAX_OTHER_SOURCES = 3,
    MAX_ADVICE = 6,
};

static void print_name(struct console *console, const char *before, const char *name)
{
    struct td_text text = td_text_make(name, strlen(name));
    console_print(console, "%s", before);
    console_print_name(console, &text);
}

static void print_problem(struct console *console, const char *indent, const struct problem *problem)
{
    struct problem_position place = problem_position(problem, NULL);
    console_print(console, "%s", indent);
    print_name(console, problem->is_gap ? "gap: " : "error: ",
               problem->is_gap ? problem->cause_name : problem->message);
    if (problem->bytes)
        console_print(console, ", %s%" PRIu64 " byte%s",
                      problem->sized_count < problem->count ? "at least " : "", problem->bytes,
                      plural(problem->bytes));
    console_print(console, *place.text ? " (%s)\n" : "%s\n", place.text);
}

static bool is_other_source(const struct problem *problem)
{
    return problem->is_gap && problem->cause == TD_GAP_OTHER_SOURCE;
}

static void print_other_sources(struct console *console, const struct finding *finding, size_t most)
{
    uint64_t count = 0, bytes = 0;
    for (size_t i = 0; i < finding->problem_count; i++) {
        const struct problem *gap = &finding->problems[i];
        if (!is_other_source(gap))
            continue;
        if (count++ < most)
            console_print(console,
                          "  other source: trace ID 0x%" PRIx32 ", %" PRIu64 " byte%s, not decoded\n",
                          gap->context.id, gap->bytes, plural(gap->bytes));
        else
            bytes += gap->bytes;
    }
    if (count > most)
        console_print(console, "  and %" PRIu64 " more, of %" PRIu64 " bytes in all, which --verbose lists\n",
                      count - most, bytes);
}

/* The error that decided the verdict is always among those shown. */
static void print_problems(struct console *console, const char *indent, const struct finding *finding,
                           size_t max_errors)
{
    size_t left_out = 0, room = max_errors - (finding->reason != NULL);
    for (size_t i = 0; i < finding->problem_count; i++) {
        const struct problem *problem = &finding->problems[i];
        bool takes_room = !problem->is_gap && problem != finding->reason;
        if (takes_room && !room) {
            left_out++;
            continue;
        }
        room -= takes_room;
        if (!is_other_source(problem))
            print_problem(console, indent, problem);
    }
    if (left_out)
        console_print(console, "%sand %zu more sort%s of error, which --verbose lists\n", indent, left_out,
                      plural(left_out));
}

static void print_packet_kinds(struct console *console, const char *label, const struct named_count *kinds,
                               size_t count)
{
    size_t column = strlen(label);
    for (size_t i = 0; i < count; i++) {
        size_t width = strlen(kinds[i].name) + 3;
        for (uint64_t rest = kinds[i].count; rest; rest /= 10)
            width++;
        bool wraps = column + width > LINE_WIDTH;
        column = (wraps ? 3 : column) + width;
        console_print(console, "%s%s %s %" PRIu64, i ? "," : label, wraps ? "\n   " : "", kinds[i].name,
                      kinds[i].count);
    }
    console_print(console, "%s", count ? "\n" : "");
}

static void print_verdict(struct console *console, enum verdict verdict)
{
    static const char *const colors[VERDICT_COUNT] = {"1;32", "1;33", "1;31", "1;33",
                                                      "1;33", "1;31", "1;33", "1;33"};
    console_print_colored(console, colors[verdict], verdict_names[verdict]);
}

static void print_count(struct console *console, uint64_t count, const char *noun)
{
    console_print(console, ", %" PRIu64 " %s%s", count, noun, plural(count));
}

/* What follows a stream's or a source's name. */
static void print_counts(const struct check_result *result, const struct finding *finding,
                         struct console *console)
{
    const struct stream_counts *counts = &finding->counts;
    print_verdict(console, finding->verdict);
    print_count(console, finding->stream.bytes, "byte");
    if (!finding->stream.bytes && !finding->errors) {
        console_print(console, " of the %" PRIu64 " that the kernel wrote\n",
                      finding->stream.announced_bytes);
        return;
    }
    print_count(console, counts->sync_points, "sync point");
    print_count(console, counts->packet_count, "packet");
    if (!finding->is_packets_only)
        print_count(console, counts->operations.all, result->traces_flow ? "instruction" : "record");
    if (finding->verdict == VERDICT_NO_DATA && !counts->has_more_than_padding)
        console_print(console, ", only padding");
    console_print(console, "\n");
}

static void print_picture(const struct finding *finding, const char *indent, struct console *console)
{
    const struct stream_counts *counts = &finding->counts;
    console_print(console, "%s[%s]", indent, finding->picture);
    if (counts->timed)
        console_print(console, " %.6f to %.6f s", (double)counts->first_time / 1e9,
                      (double)counts->last_time / 1e9);
    console_print(console, "\n");
}

/* Of too many findings, those with the gravest verdicts are shown, and the rest are counted. */
struct quota {
    size_t shown[VERDICT_COUNT], left_out[VERDICT_COUNT];
};

static struct quota make_quota(const struct finding *findings, size_t count, bool verbose)
{
    static const enum verdict gravest_first[VERDICT_COUNT] = {
        VERDICT_DAMAGED,  VERDICT_NO_SYNC,      VERDICT_NO_BACKEND, VERDICT_NO_SETTING,
        VERDICT_NO_IMAGE, VERDICT_UNATTRIBUTED, VERDICT_OK,         VERDICT_NO_DATA};
    struct quota quota = {0};
    for (size_t i = 0; i < count; i++)
        quota.left_out[findings[i].verdict]++;
    size_t room = verbose || count <= MAX_STREAMS ? count : MAX_STREAMS / 2;
    for (const enum verdict *verdict = gravest_first; verdict < gravest_first + VERDICT_COUNT; verdict++) {
        quota.shown[*verdict] = min_u64(room, quota.left_out[*verdict]);
        quota.left_out[*verdict] -= quota.shown[*verdict];
        room -= quota.shown[*verdict];
    }
    return quota;
}

static bool quota_admits(struct quota *quota, const struct finding *finding)
{
    bool admits = quota->shown[finding->verdict];
    quota->shown[finding->verdict] -= admits;
    return admits;
}

static void print_left_out(const struct quota *quota, const char *indent, const char *noun,
                           struct console *console)
{
    bool any = false;
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        if (!quota->left_out[verdict])
            continue;
        if (!any)
            console_print(console, "%sother %s, which --verbose lists:", indent, noun);
        console_print(console, "%s %zu ", any ? "," : "", quota->left_out[verdict]);
        print_verdict(console, verdict);
        any = true;
    }
    console_print(console, "%s", any ? "\n" : "");
}

static void print_sources(const struct check_result *result, const struct finding *shared, bool verbose,
                          struct console *console)
{
    struct quota quota = make_quota(shared->sources, shared->source_count, verbose);
    for (const struct finding *source = shared->sources; source < shared->sources + shared->source_count;
         source++) {
        if (!quota_admits(&quota, source))
            continue;
        const struct td_context *context = &source->stream.context;
        if (context->known & TD_KNOWN_CPU)
            console_print(console, "  %s, trace ID 0x%" PRIx32 ": ", source->stream.name, context->id);
        else
            console_print(console, "  trace ID 0x%" PRIx32 ": ", context->id);
        print_counts(result, source, console);
        print_picture(source, "    ", console);
    }
    print_left_out(&quota, "  ", "sources", console);
}

static void print_finding(const struct check_result *result, const struct finding *finding, bool verbose,
                          struct console *console)
{
    console_print(console, finding->source_count ? "%s, shared: " : "%s: ", finding->stream.name);
    print_counts(result, finding, console);
    if (finding->source_count)
        print_sources(result, finding, verbose, console);
    else if (finding->stream.bytes)
        print_picture(finding, "  ", console);
    if (verbose || result->findings.count <= MAX_DETAILED_STREAMS)
        print_packet_kinds(console, "  packets:", finding->packet_kinds, finding->packet_kind_count);
    print_problems(console, "  ", finding,
                   verbose                                             ? SIZE_MAX
                   : result->findings.count <= MAX_STREAMS_WITH_ERRORS ? MAX_ERRORS
                                                                       : 1);
    print_other_sources(console, finding, verbose ? SIZE_MAX : MAX_OTHER_SOURCES);
}

static void print_binaries(struct console *console, const struct named_count *binaries, size_t count,
                           size_t most)
{
    size_t shown = 0;
    for (int found = 0; found < 2; found++)
        for (size_t i = 0; i < count; i++) {
            if ((binaries[i].path != NULL) != found || shown++ >= most)
                continue;
            print_name(console, found ? "binary found:   " : "binary missing: ", binaries[i].name);
            if (found && strcmp(binaries[i].name, binaries[i].path) != 0)
                print_name(console, " as ", binaries[i].path);
            else if (!found && binaries[i].build_id)
                print_name(console, ", build-id ", binaries[i].build_id);
            console_print(console, "\n");
        }
    if (count > most)
        console_print(console, "and %zu more, which --verbose lists\n", count - most);
}

static bool print_totals(const struct check_result *result, struct console *console, bool binaries,
                         bool verbose)
{
    ARRAY(struct named_count) all = {0};
    bool gathered = true;
    ARRAY_EACH (finding, result->findings)
        for (size_t i = 0; gathered && i < (binaries ? finding->binary_count : finding->packet_kind_count);
             i++)
            if ((gathered = ARRAY_PUSH(all, (binaries ? finding->binaries : finding->packet_kinds)[i])))
                all.items[all.count - 1].stream = 0;
    size_t count = all.count ? fold_by_name(all.items, all.count) : 0;
    if (binaries)
        print_binaries(console, all.items, count, verbose ? SIZE_MAX : MAX_BINARIES);
    else
        print_packet_kinds(console, "packets in all:", all.items, count);
    free(all.items);
    return gathered;
}

/* Unless it is the advice for a verdict, which comes last. */
static void print_lack(const struct check_result *result, const char *name, enum td_lack lack,
                       struct console *console)
{
    const char *advice = result->lack_advice[lack];
    ARRAY_EACH (finding, result->findings)
        if (advice && finding->advice && strcmp(advice, finding->advice) == 0)
            return;
    if (advice)
        console_print(console, "  no %s: %s\n", name, advice);
}

static void print_attribution(const struct check_result *result, const struct basis *basis,
                              struct console *console)
{
    struct stream_counts total = {0};
    ARRAY_EACH (finding, result->findings)
        if (finding->verdict != VERDICT_NO_DATA && !(finding->is_packets_only && result->has_samples)) {
            attribution_add(&total.packets, &finding->counts.packets);
            attribution_add(&total.operations, &finding->counts.operations);
        }
    const struct attribution *known = deepest_attribution(&total);
    if (!known->all || !result->places_packets)
        return;
    double with_binary = percentage(known->with_binary, known->all);
    /* Every instruction that was followed had its code, so what counts is how much could be followed. */
    if (basis->missing_code_errors && basis->bytes.tried)
        with_binary *= 1 - (double)basis->bytes.undecoded / (double)basis->bytes.tried;
    console_print(
        console, "of the %s, %.1f%% %s a thread", total.operations.all ? "trace" : "trace's packets",
        shown_percentage(percentage(known->with_thread, known->all)), total.operations.all ? "has" : "have");
    if (total.operations.all || basis->missing_code_errors)
        console_print(console, ", %.1f%% a binary", shown_percentage(with_binary));
    console_print(console, " and %.1f%% a time\n",
                  shown_percentage(percentage(known->with_time, known->all)));
    if (!known->with_thread)
        print_lack(result, "thread", TD_LACK_THREAD, console);
    if (!known->with_time)
        print_lack(result, "time", TD_LACK_TIME, console);
}

/* Each piece of advice is given once. */
struct advisor {
    struct console *console;
    const char *given[MAX_ADVICE];
    size_t count;
};

static void advise(struct advisor *advisor, const char *advice)
{
    for (size_t i = 0; advice && i < advisor->count; i++)
        if (strcmp(advisor->given[i], advice) == 0)
            return;
    if (!advice || advisor->count == MAX_ADVICE)
        return;
    advisor->given[advisor->count++] = advice;
    print_name(advisor->console, "next: ", advice);
    console_print(advisor->console, "\n");
}

/* What decided the verdicts comes first. */
static void print_advice(const struct check_result *result, const struct basis *basis,
                         struct console *console)
{
    struct advisor advisor = {.console = console};
    for (size_t i = 0; i < result->file_problem_count; i++)
        advise(&advisor, result->file_problems[i].advice);
    bool has_trace = false;
    ARRAY_EACH (finding, result->findings)
        has_trace |= finding->verdict != VERDICT_NO_DATA;
    ARRAY_EACH (finding, result->findings) {
        bool was_idle = finding->verdict == VERDICT_NO_DATA && finding->stream.bytes && has_trace;
        advise(&advisor, was_idle ? NULL : finding->advice);
    }
    advise(&advisor, basis->lost_records ? result->lack_advice[TD_LACK_RECORDS] : NULL);
    ARRAY_EACH (finding, result->findings)
        for (size_t i = 0; i < finding->problem_count; i++) {
            const struct problem *problem = &finding->problems[i];
            advise(&advisor, problem->is_gap ? result->gap_advice[problem->cause] : problem->advice);
        }
}

bool check_print_text(const struct check_result *result, const struct basis *basis, bool verbose,
                      struct console *console)
{
    console_print(console, "%s trace (" PICTURE_LEGEND ")\n", result->title);
    print_problems(
        console, "",
        &(struct finding){.problems = result->file_problems, .problem_count = result->file_problem_count},
        verbose ? SIZE_MAX : 2 * (size_t)MAX_ERRORS);
    struct quota quota = make_quota(result->findings.items, result->findings.count, verbose);
    ARRAY_EACH (finding, result->findings)
        if (quota_admits(&quota, finding))
            print_finding(result, finding, verbose, console);
    print_left_out(&quota, "", "streams", console);
    bool printed =
        (result->findings.count <= MAX_DETAILED_STREAMS || print_totals(result, console, false, verbose)) &&
        print_totals(result, console, true, verbose);
    if (result->unchecked) {
        print_name(console, "only packets were checked: ", result->unchecked);
        console_print(console, "\n");
    }
    print_attribution(result, basis, console);
    struct basis in_trace = *basis;
    in_trace.file_errors = 0; /* they head the report */
    basis_print_text(&in_trace, console, false);
    print_advice(result, basis, console);
    return printed;
}
