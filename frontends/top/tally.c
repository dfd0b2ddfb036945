#include "top/tally.h"

#include <stdlib.h>

enum { PRECISION_BITS = 6, FIRST_CAPACITY = 8, HOT_COUNT = 4096, HOT_SPARSENESS = 6 };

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

static ALWAYS_INLINE bool make_room(struct tally *tally, uint32_t more)
{
    /* A hot row is worth a sparse table, in which the first slot tried is nearly always the right one. */
    uint32_t wanted = (tally->bins_used + more) * (tally->count > HOT_COUNT ? HOT_SPARSENESS : 1);
    return LIKELY(wanted <= tally->bin_capacity - tally->bin_capacity / 4) || grow(tally, wanted);
}

static ALWAYS_INLINE void add_value(struct tally *tally, uint64_t series, uint64_t value, uint64_t weight)
{
    value = min_u64(value, MAX_BIN_VALUE);
    place_bin(tally, (series << BIN_VALUE_BITS | value) << BIN_COUNT_BITS | weight, blur_of(series, value));
}

static ALWAYS_INLINE void add_latency(struct tally *tally, enum latency latency, uint64_t cycles,
                                      uint64_t weight)
{
    tally->latency_sums[latency] += cycles * weight;
    add_value(tally, latency, cycles, weight);
}

static void add_latencies(struct tally *tally, const struct td_item *sample, uint64_t weight)
{
    bool has_issue = td_item_has(sample, TD_SAMPLE_ISSUE_LAT),
         has_xlat = td_item_has(sample, TD_SAMPLE_XLAT_LAT);
    uint64_t issue = has_issue ? sample->values[TD_SAMPLE_ISSUE_LAT].number : 0;
    uint64_t xlat = has_xlat ? sample->values[TD_SAMPLE_XLAT_LAT].number : 0;
    if (has_issue)
        add_latency(tally, LATENCY_ISSUE, issue, weight);
    if (has_xlat)
        add_latency(tally, LATENCY_XLAT, xlat, weight);
    if (!td_item_has(sample, TD_SAMPLE_TOTAL_LAT))
        return;
    uint64_t total = sample->values[TD_SAMPLE_TOTAL_LAT].number;
    add_latency(tally, LATENCY_TOTAL, total, weight);
    if (has_issue) /* the counters saturate one by one, so the parts can come to more than the total */
        add_latency(tally, LATENCY_EXEC, total - min_u64(total, issue + xlat), weight);
}

bool tally_add(struct tally *tally, const struct td_item *sample)
{
    const union td_value *values = sample->values;
    uint64_t weight = values[TD_SAMPLE_WEIGHT].number;
    tally->count += weight;
    if (!(sample->present >> TD_SAMPLE_EVENTS))
        return true;
    if (td_item_has(sample, TD_SAMPLE_EVENTS)) {
        tally->has_events = true;
        for (size_t i = 0; i < MISS_COUNT; i++)
            tally->misses[i] += values[TD_SAMPLE_EVENTS].number & miss_events[i] ? weight : 0;
    }
    if (!make_room(tally, LATENCY_COUNT + 1))
        return false;
    add_latencies(tally, sample, weight);
    if (td_item_has(sample, TD_SAMPLE_DATA_SOURCE_NAME))
        add_value(tally, SERIES_NAMED_SOURCE, values[TD_SAMPLE_DATA_SOURCE_NAME].number, weight);
    else if (td_item_has(sample, TD_SAMPLE_DATA_SOURCE))
        add_value(tally, SERIES_NUMBERED_SOURCE, values[TD_SAMPLE_DATA_SOURCE].number, weight);
    return true;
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
