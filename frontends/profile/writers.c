#include "profile/profile.h"

#include <inttypes.h>
#include <stdlib.h>

/* Only AArch64 samples say that a branch was not taken. */
enum { SAMPLED_INSN_SIZE = 4, MAX_INSN_SIZE = 15 };

static int compare_keys(const void *left, const void *right)
{
    const struct table_key *x = left, *y = right;
    return x->a != y->a ? compare_u64(x->a, y->a) : compare_u64(x->b, y->b);
}

static void sort_table(struct table *table, size_t entry_size)
{
    if (table->count)
        qsort(table->entries, table->count, entry_size, compare_keys);
}

void counts_sort(struct counts *counts)
{
    for (size_t i = 0; i < SERIES_COUNT; i++)
        sort_table(&counts->series[i], sizeof(struct counter));
}

static bool is_in_autofdo(const struct counter *counter, enum profile_event event)
{
    return counter->counts[event] && counter->key.a != ELSEWHERE;
}

/* `joint` goes between the two places; NULL leaves the second out. */
static void write_section(struct console *console, const struct table *table, enum profile_event event,
                          const char *joint)
{
    size_t count = 0;
    TABLE_EACH (const struct counter, counter, *table)
        count += is_in_autofdo(counter, event);
    console_print(console, "%zu\n", count);
    TABLE_EACH (const struct counter, counter, *table) {
        if (is_in_autofdo(counter, event) && joint)
            console_print(console, "%" PRIx64 "%s%" PRIx64 ":%" PRIu64 "\n", counter->key.a, joint,
                          counter->key.b == ELSEWHERE ? 0 : counter->key.b, counter->counts[event]);
        else if (is_in_autofdo(counter, event))
            console_print(console, "%" PRIx64 ":%" PRIu64 "\n", counter->key.a, counter->counts[event]);
    }
}

void write_autofdo(struct console *console, const struct counts *counts, enum profile_event event)
{
    write_section(console, &counts->series[event == RETIRED ? RANGES : ADDRESSES], event, "-");
    write_section(console, &counts->series[ADDRESSES], event, NULL);
    write_section(console, &counts->series[BRANCHES], event, "->");
}

static void write_bolt_place(struct console *console, uint64_t address)
{
    if (address == ELSEWHERE)
        console_print(console, " X:0");
    else
        console_print(console, " %" PRIx64, address);
}

static void write_fall_through(struct console *console, uint64_t first, uint64_t last, uint64_t count)
{
    if (first != last && count)
        console_print(console, "F %" PRIx64 " %" PRIx64 " %" PRIu64 "\n", first, last, count);
}

/* How often ranges started and ended at an instruction, with no branch to account for it. */
struct junction {
    struct table_key key;
    int64_t starts, ends;
};

static bool add_to_junction(struct table *junctions, uint64_t address, int64_t starts, int64_t ends)
{
    struct junction *junction =
        table_find_or_add(junctions, sizeof *junction, (struct table_key){address, 0});
    if (junction) {
        junction->starts += starts;
        junction->ends += ends;
    }
    return junction;
}

/* Traced ranges end at branches that were not taken too, and BOLT needs those edges. They follow from the
 * counts: what ended at an instruction and did not branch went on to the range that starts next. */
static bool write_joins(struct console *console, const struct counts *counts)
{
    struct table junctions = {0};
    bool fits = true;
    TABLE_EACH (const struct counter, range, counts->series[RANGES]) {
        int64_t count = (int64_t)range->counts[RETIRED];
        fits = fits && add_to_junction(&junctions, range->key.a, count, 0) &&
               add_to_junction(&junctions, range->key.b, 0, count);
    }
    TABLE_EACH (const struct counter, branch, counts->series[BRANCHES]) {
        int64_t count = (int64_t)branch->counts[RETIRED];
        fits = fits && add_to_junction(&junctions, branch->key.a, 0, -count) &&
               add_to_junction(&junctions, branch->key.b, -count, 0);
    }
    sort_table(&junctions, sizeof(struct junction));
    const struct junction *list = junctions.entries;
    for (size_t i = 1; fits && i < junctions.count; i++) {
        const struct junction *from = &list[i - 1], *to = &list[i];
        if (from->ends > 0 && to->starts > 0 && to->key.a - from->key.a <= MAX_INSN_SIZE)
            write_fall_through(console, from->key.a, to->key.a,
                               min_u64((uint64_t)from->ends, (uint64_t)to->starts));
    }
    table_free(&junctions);
    return fits;
}

bool write_bolt(struct console *console, const struct counts *counts, enum profile_event event)
{
    if (event != RETIRED) {
        console_print(console, "E %s\n", profile_event_names[event]);
        TABLE_EACH (const struct counter, counter, counts->series[ADDRESSES]) {
            if (counter->counts[event])
                console_print(console, "S %" PRIx64 " %" PRIu64 "\n", counter->key.a, counter->counts[event]);
        }
        return true;
    }
    TABLE_EACH (const struct counter, branch, counts->series[BRANCHES]) {
        console_print(console, "B");
        write_bolt_place(console, branch->key.a);
        write_bolt_place(console, branch->key.b);
        console_print(console, " %" PRIu64 " %" PRIu64 "\n", branch->counts[RETIRED],
                      branch->counts[BRANCH_MISS]);
    }
    TABLE_EACH (const struct counter, range, counts->series[RANGES])
        write_fall_through(console, range->key.a, range->key.b, range->counts[RETIRED]);
    TABLE_EACH (const struct counter, branch, counts->series[NOT_TAKEN])
        write_fall_through(console, branch->key.a, branch->key.a + SAMPLED_INSN_SIZE,
                           branch->counts[RETIRED]);
    return !counts->is_traced || write_joins(console, counts);
}
