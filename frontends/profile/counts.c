#include "profile/counts.h"

#include "base/array.h"

#include <tracedump/tracedump.h>

enum { MAX_INSN_SIZE = 15 };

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

static bool add_count(struct table *series, uint64_t a, uint64_t b, uint64_t count)
{
    struct counter *counter = count ? counter_at(series, a, b) : NULL;
    if (counter)
        counter->counts[RETIRED] += count;
    return counter || !count;
}

/* What begins and ends at one instruction. */
struct junction {
    struct table_key key;
    uint64_t starts, ends;         /* of traced ranges */
    uint64_t arrivals, departures; /* of branches */
};

/* The pointer lasts until the next call. */
static struct junction *junction_at(struct table *junctions, uint64_t address)
{
    return table_find_or_add(junctions, sizeof(struct junction), (struct table_key){address, 0});
}

static bool add_junctions(struct table *junctions, const struct table *series, bool are_ranges)
{
    TABLE_EACH (const struct counter, counter, *series) {
        struct junction *junction = junction_at(junctions, counter->key.a);
        if (!junction)
            return false;
        *(are_ranges ? &junction->starts : &junction->departures) += counter->counts[RETIRED];
        junction = junction_at(junctions, counter->key.b);
        if (!junction)
            return false;
        *(are_ranges ? &junction->ends : &junction->arrivals) += counter->counts[RETIRED];
    }
    return true;
}

static uint64_t excess(uint64_t count, uint64_t accounted)
{
    return count - min_u64(count, accounted);
}

/* Traced ranges end at branches that were not taken too. What ended at an instruction and did not branch
 * went on to the range that starts next. */
static bool join_traced_ranges(struct counts *counts, struct table *junctions)
{
    sort_table(junctions, sizeof(struct junction));
    const struct junction *list = junctions->entries;
    for (size_t i = 1; i < junctions->count; i++) {
        const struct junction *from = &list[i - 1], *to = &list[i];
        uint64_t count = min_u64(excess(from->ends, from->departures), excess(to->starts, to->arrivals));
        if (to->key.a - from->key.a <= MAX_INSN_SIZE &&
            !add_count(&counts->series[JOINS], from->key.a, to->key.a, count))
            return false;
    }
    return true;
}

/* Sorted by `first`. Each `last` is the highest so far. */
typedef ARRAY(struct td_span) cover_array;

static bool runs_through(const cover_array *cover, uint64_t address)
{
    size_t rank = ARRAY_RANK(*cover, first, address);
    return rank && address < cover->items[rank - 1].last;
}

static uint64_t departures_at(const struct table *junctions, uint64_t address)
{
    const struct junction *junction = table_find(junctions, sizeof *junction, (struct table_key){address, 0});
    return junction ? junction->departures : 0;
}

/* Every instruction from one taken branch to the next has a run-up, and each holds the ones before it. Only
 * the taken branch's is kept, so that they all weigh the same. Other samples count where no such range is. */
static bool settle_samples(struct counts *counts, const struct table *junctions)
{
    struct table *series = counts->series;
    cover_array cover = {0};
    bool fits = true;
    sort_table(&series[RUN_UPS], sizeof(struct counter));
    TABLE_EACH (const struct counter, run_up, series[RUN_UPS]) {
        uint64_t first = run_up->key.a, last = run_up->key.b;
        if (!departures_at(junctions, last))
            continue;
        uint64_t highest = max_u64(last, cover.count ? cover.items[cover.count - 1].last : 0);
        fits = fits &&
               add_count(&series[first == last ? LONE : RANGES], first, last, run_up->counts[RETIRED]) &&
               ARRAY_PUSH(cover, (struct td_span){first, highest});
    }
    TABLE_EACH (const struct counter, sampled, series[ADDRESSES]) {
        uint64_t at = sampled->key.a, count = excess(sampled->counts[RETIRED], departures_at(junctions, at));
        fits = fits && (runs_through(&cover, at) || add_count(&series[LONE], at, at, count));
    }
    TABLE_EACH (const struct counter, branch, series[NOT_TAKEN]) {
        uint64_t at = branch->key.a;
        fits = fits && (runs_through(&cover, at) ||
                        add_count(&series[JOINS], at, at + SAMPLED_INSN_SIZE, branch->counts[RETIRED]));
    }
    free(cover.items);
    return fits;
}

bool counts_finish(struct counts *counts)
{
    struct table junctions = {0};
    bool fits = add_junctions(&junctions, &counts->series[RANGES], true) &&
                add_junctions(&junctions, &counts->series[BRANCHES], false) &&
                settle_samples(counts, &junctions) && join_traced_ranges(counts, &junctions);
    table_free(&junctions);
    for (size_t i = 0; i < SERIES_COUNT; i++)
        sort_table(&counts->series[i], sizeof(struct counter));
    return fits;
}

void counts_free(struct counts *counts)
{
    for (size_t i = 0; i < SERIES_COUNT; i++)
        table_free(&counts->series[i]);
}
