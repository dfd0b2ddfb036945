#include "profile/counts.h"

enum { MAX_INSN_SIZE = 15 };

const char *const profile_event_names[EVENT_COUNT + 1] = {"retired",  "l1d-miss",    "llc-miss",
                                                          "tlb-miss", "branch-miss", "all"};
const uint64_t profile_event_bits[EVENT_COUNT] = {TD_EVENT_RETIRED, TD_EVENT_L1D_MISS, TD_EVENT_LLC_MISS,
                                                  TD_EVENT_TLB_MISS, TD_EVENT_BRANCH_MISS};

bool counts_take(struct counts *counts, struct counts *other)
{
    bool fits = true;
    for (size_t i = 0; i < SERIES_COUNT; i++)
        fits &= series_take(&counts->series[i], &other->series[i]);
    return fits;
}

bool counts_sort(struct counts *counts)
{
    bool fits = true;
    for (size_t i = 0; i < SERIES_COUNT; i++)
        fits = fits && series_sort(&counts->series[i]);
    return fits;
}

/* False if it cannot be converted, and has become ELSEWHERE. */
static bool convert_place(const struct td_image *image, place_converter *convert, uint64_t *place)
{
    if (*place == ELSEWHERE || convert(image, *place, place))
        return true;
    *place = ELSEWHERE;
    return false;
}

enum conversion counts_convert(struct counts *counts, const struct td_image *image, place_converter *convert)
{
    bool has_kept = false, has_failed = false;
    for (size_t i = 0; i < SERIES_COUNT; i++) {
        struct series *series = &counts->series[i];
        bool is_of_branches = i >= CALLS && i < ADDRESSES;
        size_t kept = 0;
        ARRAY_EACH (counter, series->list) {
            struct table_key key = counter->key;
            bool has_a = convert_place(image, convert, &key.a), has_b = convert_place(image, convert, &key.b);
            has_failed |= !has_a || !has_b;
            if (is_of_branches ? key.a != ELSEWHERE || key.b != ELSEWHERE : has_a && has_b)
                series->list.items[kept++] = (struct counter){key, counter->count};
        }
        has_kept |= (series->list.count = kept) != 0;
    }
    return !has_failed ? CONVERTED_ALL : has_kept ? CONVERTED_SOME : CONVERTED_NONE;
}

/* The same counts by their second place alone. */
static bool sum_by_second_place(struct series *sums, const struct series *series)
{
    ARRAY_EACH (counter, series->list)
        if (!series_append(sums, counter->key.b, 0, counter->count))
            return false;
    return series_sort(sums);
}

/* The lowest first place that is left in any of the sorted series, each of which is read up to its `next`. */
static uint64_t lowest_place(const struct series *const *series, const size_t *next, size_t count)
{
    uint64_t lowest = ELSEWHERE;
    for (size_t i = 0; i < count; i++)
        if (next[i] < series[i]->list.count)
            lowest = min_u64(lowest, series[i]->list.items[next[i]].key.a);
    return lowest;
}

/* Traced ranges end at branches that were not taken too. What ended at an instruction and did not branch
 * went on to the range that starts next. */
static bool join_traced_ranges(struct counts *counts)
{
    enum { STARTS, ENDS, DEPARTURES, ARRIVALS, ROLES };
    const struct series *ranges = &counts->series[RANGES], *branches = &counts->series[BRANCHES];
    struct series ends = {0}, arrivals = {0};
    const struct series *const roles[ROLES] = {ranges, &ends, branches, &arrivals};
    size_t next[ROLES] = {0};
    bool fits = sum_by_second_place(&ends, ranges) && sum_by_second_place(&arrivals, branches);
    uint64_t before = 0, went_on = 0;
    for (uint64_t at; fits && (at = lowest_place(roles, next, ROLES)) != ELSEWHERE; before = at) {
        uint64_t here[ROLES] = {0};
        for (size_t i = 0; i < ROLES; i++)
            while (next[i] < roles[i]->list.count && roles[i]->list.items[next[i]].key.a == at)
                here[i] += roles[i]->list.items[next[i]++].count;
        if (at - before <= MAX_INSN_SIZE)
            fits = series_append(&counts->series[JOINS], before, at,
                                 min_u64(went_on, excess(here[STARTS], here[ARRIVALS])));
        went_on = excess(here[ENDS], here[DEPARTURES]);
    }
    series_free(&ends);
    series_free(&arrivals);
    return fits && series_sort(&counts->series[JOINS]);
}

bool counts_finish(struct counts *counts, uint64_t unit, bool wants_joins)
{
    struct series *ranges = &counts->series[RANGES], *sampled_ranges = &counts->series[SAMPLED_RANGES];
    if (!counts_sort(counts) || (wants_joins && ranges->list.count && !join_traced_ranges(counts)))
        return false;
    if (sampled_ranges->list.count && !(series_take(ranges, sampled_ranges) && series_sort(ranges)))
        return false;
    for (size_t i = 0; unit > 1 && i < SERIES_COUNT; i++)
        ARRAY_EACH (counter, counts->series[i].list)
            counter->count /= unit;
    return true;
}

void counts_free(struct counts *counts)
{
    for (size_t i = 0; i < SERIES_COUNT; i++)
        series_free(&counts->series[i]);
}
