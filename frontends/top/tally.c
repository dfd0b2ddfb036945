#include "top/tally.h"

enum { PRECISION_BITS = 6 };

static const uint64_t miss_events[MISS_COUNT] = {TD_EVENT_L1D_MISS, TD_EVENT_LLC_MISS, TD_EVENT_TLB_MISS,
                                                 TD_EVENT_REMOTE, TD_EVENT_BRANCH_MISS};

static inline bool add_bin(struct tally *tally, struct bin bin)
{
    size_t at = 0;
    for (size_t left = tally->bins.count; left > 1; left -= left / 2)
        at += tally->bins.items[at + left / 2].key <= bin.key ? left / 2 : 0;
    if (LIKELY(tally->bins.count && tally->bins.items[at].key == bin.key)) {
        struct bin *found = &tally->bins.items[at];
        found->count += bin.count;
        found->highest = bin.highest > found->highest ? bin.highest : found->highest;
        return true;
    }
    at += tally->bins.count && tally->bins.items[at].key < bin.key;
    if (!ARRAY_RESERVE(tally->bins, tally->bins.count + 1))
        return false;
    memmove(&tally->bins.items[at + 1], &tally->bins.items[at], (tally->bins.count++ - at) * sizeof bin);
    tally->bins.items[at] = bin;
    return true;
}

static bool add_latency(struct tally *tally, enum latency latency, uint64_t cycles, uint64_t weight)
{
    uint32_t value = (uint32_t)min_u64(cycles, UINT32_MAX);
    unsigned dropped = (unsigned)(31 - PRECISION_BITS - __builtin_clz(value | 1U << PRECISION_BITS));
    uint32_t index = (dropped << PRECISION_BITS) + (value >> dropped);
    tally->latency_sums[latency] += value * weight;
    return add_bin(tally, (struct bin){(uint32_t)latency << BIN_SERIES_SHIFT | index, value, weight});
}

static bool add_source(struct tally *tally, uint32_t series, uint64_t source, uint64_t weight)
{
    uint32_t value = (uint32_t)min_u64(source, low_bits(BIN_SERIES_SHIFT));
    return add_bin(tally, (struct bin){series << BIN_SERIES_SHIFT | value, value, weight});
}

static bool add_latencies(struct tally *tally, const struct td_item *sample, uint64_t weight)
{
    bool has_issue = td_item_has(sample, TD_SAMPLE_ISSUE_LAT),
         has_xlat = td_item_has(sample, TD_SAMPLE_XLAT_LAT);
    uint64_t issue = has_issue ? sample->values[TD_SAMPLE_ISSUE_LAT].number : 0;
    uint64_t xlat = has_xlat ? sample->values[TD_SAMPLE_XLAT_LAT].number : 0;
    if ((has_issue && !add_latency(tally, LATENCY_ISSUE, issue, weight)) ||
        (has_xlat && !add_latency(tally, LATENCY_XLAT, xlat, weight)))
        return false;
    if (!td_item_has(sample, TD_SAMPLE_TOTAL_LAT))
        return true;
    /* The counters saturate one by one, so the parts can come to more than the total. */
    uint64_t total = sample->values[TD_SAMPLE_TOTAL_LAT].number;
    return add_latency(tally, LATENCY_TOTAL, total, weight) &&
           (!has_issue || add_latency(tally, LATENCY_EXEC, total - min_u64(total, issue + xlat), weight));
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
    if (!add_latencies(tally, sample, weight))
        return false;
    if (td_item_has(sample, TD_SAMPLE_DATA_SOURCE_NAME))
        return add_source(tally, SERIES_NAMED_SOURCE, values[TD_SAMPLE_DATA_SOURCE_NAME].number, weight);
    return !td_item_has(sample, TD_SAMPLE_DATA_SOURCE) ||
           add_source(tally, SERIES_NUMBERED_SOURCE, values[TD_SAMPLE_DATA_SOURCE].number, weight);
}

bool tally_merge(struct tally *tally, const struct tally *other)
{
    tally->count += other->count;
    tally->has_events |= other->has_events;
    for (size_t i = 0; i < MISS_COUNT; i++)
        tally->misses[i] += other->misses[i];
    for (size_t i = 0; i < LATENCY_COUNT; i++)
        tally->latency_sums[i] += other->latency_sums[i];
    ARRAY_EACH (bin, other->bins) {
        if (!add_bin(tally, *bin))
            return false;
    }
    return true;
}

bool tally_latency(const struct tally *tally, enum latency latency, double *mean, uint64_t *p99)
{
    uint64_t count = 0, seen = 0;
    ARRAY_EACH (bin, tally->bins)
        count += bin_series(bin) == latency ? bin->count : 0;
    ARRAY_EACH (bin, tally->bins) {
        seen += bin_series(bin) == latency ? bin->count : 0;
        if (count && seen >= count - count / 100) {
            *mean = (double)tally->latency_sums[latency] / (double)count;
            *p99 = bin->highest;
            return true;
        }
    }
    return false;
}
