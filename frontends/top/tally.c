#include "top/tally.h"

#include <stdlib.h>

enum { PRECISION_BITS = 6, FIRST_CAPACITY = 8, HOT_COUNT = 256, SMALL_VALUES = 64 };

/* Most values are small, and a row with many samples counts those without a search. */
struct small_values {
    uint64_t counts[SERIES_COUNT][SMALL_VALUES];
};

static const uint64_t miss_events[MISS_COUNT] = {TD_EVENT_L1D_MISS, TD_EVENT_LLC_MISS, TD_EVENT_TLB_MISS,
                                                 TD_EVENT_REMOTE, TD_EVENT_BRANCH_MISS};

/* How many low bits the values of a bin differ in. */
static ALWAYS_INLINE unsigned blur_of(uint64_t series, uint64_t value)
{
    return series < LATENCY_COUNT
               ? 63U - PRECISION_BITS - (unsigned)__builtin_clzll(value | BIT(PRECISION_BITS))
               : 0;
}

/* The table must have room. */
static ALWAYS_INLINE void place_bin(struct tally *tally, bin added, unsigned blur)
{
    unsigned shift = BIN_COUNT_BITS + blur;
    uint64_t key = added >> shift, mask = tally->bin_capacity - 1;
    uint64_t hash = (key + (blur << PRECISION_BITS)) * 0x9e3779b97f4a7c15 >> 32;
    for (uint64_t slot = hash * tally->bin_capacity >> 32;; slot = (slot + 1) & mask) {
        bin found = tally->bins[slot];
        if (UNLIKELY(!found)) {
            tally->bins_used++;
            tally->bins[slot] = added;
            return;
        }
        if (LIKELY(found >> shift == key)) {
            tally->bins[slot] = max_u64(found + bin_count(added), added + bin_count(found));
            return;
        }
    }
}

static void place_bins(struct tally *tally, const bin *bins, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        if (bins[i])
            place_bin(tally, bins[i], blur_of(bin_series(bins[i]), bin_value(bins[i])));
    }
}

static bool grow(struct tally *tally, uint32_t wanted)
{
    uint32_t old_capacity = tally->bin_capacity, capacity = old_capacity ? old_capacity : FIRST_CAPACITY;
    while (wanted > capacity - capacity / 4)
        capacity *= 2;
    bin *old = tally->bins, *bins = calloc(capacity, sizeof *bins);
    if (!bins)
        return false;
    tally->bins = bins;
    tally->bin_capacity = capacity;
    tally->bins_used = 0;
    place_bins(tally, old, old_capacity);
    free(old);
    return true;
}

static bool make_room(struct tally *tally, uint32_t more)
{
    uint32_t wanted = tally->bins_used + more;
    return LIKELY(wanted <= tally->bin_capacity - tally->bin_capacity / 4) || grow(tally, wanted);
}

__attribute__((noinline)) static bool add_to_bin(struct tally *tally, uint64_t series, uint64_t value,
                                                 uint64_t weight)
{
    if (!make_room(tally, 1))
        return false;
    if (series < LATENCY_COUNT)
        tally->latency_sums[series] += value * weight;
    value = min_u64(value, MAX_BIN_VALUE);
    place_bin(tally, (series << BIN_VALUE_BITS | value) << BIN_COUNT_BITS | weight, blur_of(series, value));
    return true;
}

static ALWAYS_INLINE bool add_value(struct tally *tally, unsigned series, uint64_t value, uint64_t weight)
{
    if (UNLIKELY(!tally->small || value >= SMALL_VALUES))
        return add_to_bin(tally, series, value, weight);
    tally->small->counts[series][value] += weight;
    return true;
}

static ALWAYS_INLINE bool add_latencies(struct tally *tally, const union td_value *values, uint64_t present,
                                        uint64_t weight)
{
    bool has_issue = present & BIT(TD_SAMPLE_ISSUE_LAT), has_xlat = present & BIT(TD_SAMPLE_XLAT_LAT);
    uint64_t issue = has_issue ? values[TD_SAMPLE_ISSUE_LAT].number : 0;
    uint64_t xlat = has_xlat ? values[TD_SAMPLE_XLAT_LAT].number : 0;
    if ((has_issue && !add_value(tally, LATENCY_ISSUE, issue, weight)) ||
        (has_xlat && !add_value(tally, LATENCY_XLAT, xlat, weight)))
        return false;
    if (!(present & BIT(TD_SAMPLE_TOTAL_LAT)))
        return true;
    /* The counters saturate one by one, so the parts can come to more than the total. */
    uint64_t total = values[TD_SAMPLE_TOTAL_LAT].number;
    return add_value(tally, LATENCY_TOTAL, total, weight) &&
           (!has_issue || add_value(tally, LATENCY_EXEC, total - min_u64(total, issue + xlat), weight));
}

static ALWAYS_INLINE void add_misses(struct tally *tally, uint64_t events, uint64_t weight)
{
    uint64_t any = 0;
    for (size_t i = 0; i < MISS_COUNT; i++)
        any |= miss_events[i];
    tally->has_events = true;
    if (!(events & any))
        return;
    for (size_t i = 0; i < MISS_COUNT; i++)
        tally->misses[i] += (uint64_t)((events & miss_events[i]) != 0) * weight;
}

bool tally_add(struct tally *tally, const struct td_item *sample, uint64_t weight)
{
    const union td_value *values = sample->values;
    uint64_t present = sample->present;
    tally->count += weight;
    if (!bit_field(present, TD_SAMPLE_EVENTS, TD_SAMPLE_FILE - TD_SAMPLE_EVENTS))
        return true;
    if (UNLIKELY(!tally->small && tally->count > HOT_COUNT * weight))
        tally->small = calloc(1, sizeof *tally->small);
    if (present & BIT(TD_SAMPLE_EVENTS))
        add_misses(tally, values[TD_SAMPLE_EVENTS].number, weight);
    if (!add_latencies(tally, values, present, weight))
        return false;
    if (present & BIT(TD_SAMPLE_DATA_SOURCE_NAME))
        return add_value(tally, SERIES_NAMED_SOURCE, values[TD_SAMPLE_DATA_SOURCE_NAME].number, weight);
    return !(present & BIT(TD_SAMPLE_DATA_SOURCE)) ||
           add_value(tally, SERIES_NUMBERED_SOURCE, values[TD_SAMPLE_DATA_SOURCE].number, weight);
}

bool tally_settle(struct tally *tally)
{
    bool fits = true;
    for (unsigned series = 0; tally->small && series < SERIES_COUNT; series++) {
        for (unsigned value = 0; fits && value < SMALL_VALUES; value++) {
            uint64_t count = tally->small->counts[series][value];
            fits = !count || add_to_bin(tally, series, value, count);
        }
    }
    free(tally->small);
    tally->small = NULL;
    return fits;
}

void tally_scale(struct tally *tally, uint64_t factor)
{
    tally->count *= factor;
    for (size_t i = 0; i < MISS_COUNT; i++)
        tally->misses[i] *= factor;
    for (size_t i = 0; i < LATENCY_COUNT; i++)
        tally->latency_sums[i] *= factor;
    for (uint32_t i = 0; i < tally->bin_capacity; i++)
        tally->bins[i] += bin_count(tally->bins[i]) * (factor - 1);
}

void tally_free(struct tally *tally)
{
    free(tally->bins);
    free(tally->small);
}

bool tally_merge(struct tally *tally, const struct tally *other)
{
    tally->count += other->count;
    tally->has_events |= other->has_events;
    for (size_t i = 0; i < MISS_COUNT; i++)
        tally->misses[i] += other->misses[i];
    for (size_t i = 0; i < LATENCY_COUNT; i++)
        tally->latency_sums[i] += other->latency_sums[i];
    if (!make_room(tally, other->bins_used))
        return false;
    place_bins(tally, other->bins, other->bin_capacity);
    return true;
}

uint64_t tally_series_count(const struct tally *tally, unsigned first, unsigned last)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < tally->bin_capacity; i++)
        count += bin_series(tally->bins[i]) - first <= last - first ? bin_count(tally->bins[i]) : 0;
    return count;
}

bool tally_latency(const struct tally *tally, enum latency latency, double *mean, uint64_t *p99)
{
    uint64_t count = tally_series_count(tally, latency, latency);
    if (!count)
        return false;
    bin reached = (bin)(latency + 1) << (BIN_VALUE_BITS + BIN_COUNT_BITS);
    for (uint64_t passed = 0; passed <= count / 100; passed += bin_count(reached)) {
        bin next = 0;
        for (uint32_t i = 0; i < tally->bin_capacity; i++)
            next = max_u64(next, tally->bins[i] < reached ? tally->bins[i] : 0);
        reached = next;
    }
    *mean = (double)tally->latency_sums[latency] / (double)count;
    *p99 = bin_value(reached);
    return true;
}
