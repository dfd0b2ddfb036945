#include "top/tally.h"

#include <stdlib.h>

enum { PRECISION_BITS = 6, FIRST_CAPACITY = 8, HOT_COUNT = 256 };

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

static bool add_to_bin(struct tally *tally, uint64_t series, uint64_t value, uint64_t weight)
{
    if (!make_room(tally, 1))
        return false;
    if (series < LATENCY_COUNT)
        tally->latency_sums[series] += value * weight;
    value = min_u64(value, MAX_BIN_VALUE);
    place_bin(tally, (series << BIN_VALUE_BITS | value) << BIN_COUNT_BITS | weight, blur_of(series, value));
    return true;
}

/* These take values as struct measures holds them. */
static bool add_latency(struct tally *tally, enum latency latency, uint32_t cycles, uint64_t weight)
{
    return !cycles || add_to_bin(tally, latency, cycles - 1, weight);
}

static bool add_source(struct tally *tally, uint32_t source, uint64_t weight)
{
    if (source >= FIRST_NUMBERED_SOURCE)
        return add_to_bin(tally, SERIES_NUMBERED_SOURCE, source - FIRST_NUMBERED_SOURCE, weight);
    return !source || add_to_bin(tally, SERIES_NAMED_SOURCE, source - 1, weight);
}

static void add_misses(struct tally *tally, uint32_t misses, uint64_t weight)
{
    tally->count += weight;
    tally->has_events |= misses != 0;
    for (unsigned i = 0; i < MISS_COUNT; i++)
        tally->misses[i] += bit_field(misses, i, 1) * weight;
}

bool tally_add(struct tally *tally, struct measures measures, uint64_t weight)
{
    add_misses(tally, measures.misses, weight);
    return add_latency(tally, LATENCY_ISSUE, measures.issue, weight) &&
           add_latency(tally, LATENCY_XLAT, measures.xlat, weight) &&
           add_latency(tally, LATENCY_EXEC, measures_exec(measures), weight) &&
           add_latency(tally, LATENCY_TOTAL, measures.total, weight) &&
           add_source(tally, measures.source, weight);
}

bool tally_settle(struct tally *tally)
{
    struct dense_counts *dense = tally->dense;
    if (!dense)
        return true;
    bool fits = true;
    for (unsigned latency = 0; latency < LATENCY_COUNT; latency++)
        for (uint32_t cycles = 0; cycles < DENSE_VALUES; cycles++)
            if (dense->latencies[latency][cycles])
                fits &= add_latency(tally, latency, cycles, dense->latencies[latency][cycles]);
    for (uint32_t source = 0; source < COUNT_OF(dense->sources); source++)
        fits &= !dense->sources[source] || add_source(tally, source, dense->sources[source]);
    for (uint32_t misses = 0; misses < COUNT_OF(dense->misses); misses++)
        if (dense->misses[misses])
            add_misses(tally, misses, dense->misses[misses]);
    free(dense);
    tally->dense = NULL;
    return fits;
}

bool tally_warm(struct tally *tally, uint64_t weight)
{
    if (weight > UINT16_MAX / HOT_COUNT ||
        (tally->dense ? tally->dense->room >= weight : tally->count < HOT_COUNT * weight))
        return true;
    if (!tally_settle(tally) || !(tally->dense = calloc(1, sizeof *tally->dense)))
        return false;
    tally->dense->room = UINT16_MAX;
    return true;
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
    free(tally->dense);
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

double tally_latency_squares(const struct tally *tally, enum latency latency)
{
    double sum = 0;
    for (uint32_t i = 0; i < tally->bin_capacity; i++) {
        double cycles = bin_series(tally->bins[i]) == latency ? bin_value(tally->bins[i]) : 0;
        sum += cycles * cycles * (double)bin_count(tally->bins[i]);
    }
    return sum;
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
