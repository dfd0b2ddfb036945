#include "profile/writers.h"

#include <inttypes.h>

static bool is_in_autofdo(const struct counter *counter, enum profile_event event)
{
    return counter->counts[event] && counter->key.a != ELSEWHERE;
}

static size_t count_lines(const struct table *series, enum profile_event event)
{
    size_t count = 0;
    TABLE_EACH (const struct counter, counter, *series)
        count += is_in_autofdo(counter, event);
    return count;
}

/* `joint` goes between the two places, and `reach` is added to the second. NULL leaves that one out. */
static void write_lines(struct console *console, const struct table *series, enum profile_event event,
                        const char *joint, uint64_t reach)
{
    TABLE_EACH (const struct counter, counter, *series) {
        if (is_in_autofdo(counter, event) && joint)
            console_print(console, "%" PRIx64 "%s%" PRIx64 ":%" PRIu64 "\n", counter->key.a, joint,
                          counter->key.b == ELSEWHERE ? 0 : counter->key.b + reach, counter->counts[event]);
        else if (is_in_autofdo(counter, event))
            console_print(console, "%" PRIx64 ":%" PRIu64 "\n", counter->key.a, counter->counts[event]);
    }
}

bool write_autofdo(struct console *console, const struct counts *counts, enum profile_event event)
{
    const struct table *series = counts->series, *lone = &series[event == RETIRED ? LONE : ADDRESSES];
    size_t range_count = count_lines(&series[RANGES], event) + count_lines(lone, event);
    console_print(console, "%zu\n", range_count);
    write_lines(console, &series[RANGES], event, "-", 0);
    /* AutoFDO weighs a range by its length, so one that ended where it starts would count for nothing. */
    write_lines(console, lone, event, "-", SAMPLED_INSN_SIZE - 1);
    console_print(console, "%zu\n", count_lines(&series[ADDRESSES], event));
    write_lines(console, &series[ADDRESSES], event, NULL, 0);
    console_print(console, "%zu\n", count_lines(&series[BRANCHES], event));
    write_lines(console, &series[BRANCHES], event, "->", 0);
    return range_count;
}

static void write_bolt_place(struct console *console, uint64_t address)
{
    if (address == ELSEWHERE)
        console_print(console, " X:0");
    else
        console_print(console, " %" PRIx64, address);
}

static void write_fall_throughs(struct console *console, const struct table *series)
{
    TABLE_EACH (const struct counter, range, *series) {
        if (range->key.a != range->key.b)
            console_print(console, "F %" PRIx64 " %" PRIx64 " %" PRIu64 "\n", range->key.a, range->key.b,
                          range->counts[RETIRED]);
    }
}

bool write_bolt(struct console *console, const struct counts *counts, enum profile_event event)
{
    const struct table *series = counts->series;
    /* BOLT takes either edges or plain samples. A recording of loads alone has no edges. */
    if (event != RETIRED || !(series[BRANCHES].count + series[RANGES].count + series[JOINS].count)) {
        console_print(console, "E %s\n", profile_event_names[event]);
        TABLE_EACH (const struct counter, counter, series[ADDRESSES]) {
            if (counter->counts[event])
                console_print(console, "S %" PRIx64 " %" PRIu64 "\n", counter->key.a, counter->counts[event]);
        }
        return count_lines(&series[ADDRESSES], event);
    }
    TABLE_EACH (const struct counter, branch, series[BRANCHES]) {
        console_print(console, "B");
        write_bolt_place(console, branch->key.a);
        write_bolt_place(console, branch->key.b);
        console_print(console, " %" PRIu64 " %" PRIu64 "\n", branch->counts[RETIRED],
                      branch->counts[BRANCH_MISS]);
    }
    write_fall_throughs(console, &series[RANGES]);
    write_fall_throughs(console, &series[JOINS]);
    return true;
}
