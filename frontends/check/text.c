/* The findings for a person, kept to about a screen. JSON has every detail. */
#include "check/check.h"

#include <inttypes.h>

enum {
    LINE_WIDTH = 100,
    MAX_ERRORS = 4,
    MAX_BINARIES = 12,
    MAX_DETAILED_STREAMS = 2,
    MAX_STREAMS_WITH_ERRORS = 4
};

static void print_name(struct console *console, const char *before, const char *name)
{
    struct td_text text = td_text_make(name, strlen(name));
    console_print(console, "%s", before);
    console_print_name(console, &text);
}

static void print_problems(struct console *console, const char *indent, const struct problem *problems,
                           size_t count, size_t max_errors)
{
    size_t errors = 0;
    for (size_t i = 0; i < count; i++) {
        const struct problem *problem = &problems[i];
        if (!problem->is_gap && errors++ >= max_errors)
            continue;
        struct problem_place place = problem_place(problem, NULL);
        console_print(console, "%s", indent);
        print_name(console, problem->is_gap ? "gap: " : "error: ",
                   problem->is_gap ? problem->cause_name : problem->message);
        console_print(console, *place.text ? " (%s)\n" : "%s\n", place.text);
    }
    if (errors > max_errors)
        console_print(console, "%sand %zu more sorts of error, which --format jsonl lists\n", indent,
                      errors - max_errors);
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

static void print_finding(const struct check_result *result, const struct finding *finding,
                          struct console *console)
{
    static const char *const colors[VERDICT_COUNT] = {"1;32", "1;33", "1;31", "1;33", "1;33", "1;31"};
    const struct stream_counts *counts = &finding->counts;
    console_print(console, "%s: ", finding->stream.name);
    console_print_colored(console, colors[finding->verdict], verdict_names[finding->verdict]);
    console_print(console, ", %" PRIu64 " bytes", finding->stream.bytes);
    if (!finding->stream.bytes) {
        console_print(console, " of the %" PRIu64 " that the kernel wrote\n",
                      finding->stream.announced_bytes);
        return;
    }
    console_print(console, ", %" PRIu64 " sync points, %" PRIu64 " packets", counts->sync_points,
                  counts->packets);
    if (counts->operations)
        console_print(console, ", %" PRIu64 " %s", counts->operations,
                      result->traces_flow ? "instructions" : "records");
    console_print(console, "\n  [%s]", finding->picture);
    if (counts->timed)
        console_print(console, " %.6f to %.6f s", (double)counts->first_time / 1e9,
                      (double)counts->last_time / 1e9);
    console_print(console, "\n");
    if (result->findings.count <= MAX_DETAILED_STREAMS)
        print_packet_kinds(console, "  packets:", finding->packet_kinds, finding->packet_kind_count);
    print_problems(console, "  ", finding->problems, finding->problem_count,
                   result->findings.count <= MAX_STREAMS_WITH_ERRORS ? MAX_ERRORS : 1);
}

static void print_binaries(struct console *console, const struct named_count *binaries, size_t count)
{
    size_t shown = 0;
    for (int found = 0; found < 2; found++)
        for (size_t i = 0; i < count; i++) {
            if ((binaries[i].path != NULL) != found || shown++ >= MAX_BINARIES)
                continue;
            print_name(console, found ? "binary found:   " : "binary missing: ", binaries[i].name);
            if (found && strcmp(binaries[i].name, binaries[i].path) != 0)
                print_name(console, " as ", binaries[i].path);
            else if (!found && binaries[i].build_id)
                print_name(console, ", build-id ", binaries[i].build_id);
            console_print(console, "\n");
        }
    if (count > MAX_BINARIES)
        console_print(console, "and %zu more binaries, which --format jsonl lists\n", count - MAX_BINARIES);
}

static bool print_totals(const struct check_result *result, struct console *console, bool binaries)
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
        print_binaries(console, all.items, count);
    else
        print_packet_kinds(console, "packets in all:", all.items, count);
    free(all.items);
    return gathered;
}

static bool print_advice(struct console *console, struct table *given, const char *advice)
{
    struct table_key key = table_key_of(advice, advice ? strlen(advice) : 0);
    if (!advice || table_find(given, sizeof key, key))
        return true;
    print_name(console, "next: ", advice);
    console_print(console, "\n");
    return table_add(given, sizeof key, key);
}

bool check_print_text(const struct check_result *result, struct console *console)
{
    console_print(console, "%s trace (# sound, ~ lost, ? no code, X damaged, . nothing decoded)\n",
                  result->title);
    print_problems(console, "", result->file_problems, result->file_problem_count, 2 * (size_t)MAX_ERRORS);
    ARRAY_EACH (finding, result->findings)
        print_finding(result, finding, console);
    bool printed = (result->findings.count <= MAX_DETAILED_STREAMS || print_totals(result, console, false)) &&
                   print_totals(result, console, true);
    if (result->unchecked) {
        print_name(console, "only packets were checked: ", result->unchecked);
        console_print(console, "\n");
    }
    struct table given = {0};
    for (size_t i = 0; i < result->file_problem_count; i++)
        printed &= print_advice(console, &given, result->file_problems[i].advice);
    ARRAY_EACH (finding, result->findings)
        printed &= print_advice(console, &given, finding->advice);
    table_free(&given);
    return printed;
}
