/* What the samples of one row add up to. Its size is bounded, however many there are. */
#ifndef TOP_TALLY_H
#define TOP_TALLY_H

#include "base/common.h"

#include <tracedump/tracedump.h>

enum miss { MISS_L1D, MISS_LLC, MISS_TLB, MISS_REMOTE, MISS_BRANCH, MISS_COUNT };

/* Execution is what the total leaves after issue and translation. */
enum latency { LATENCY_ISSUE, LATENCY_XLAT, LATENCY_EXEC, LATENCY_TOTAL, LATENCY_COUNT };

/* The series of bins, after the latencies': data sources by number, and by the index of their name. */
enum { SERIES_NUMBERED_SOURCE = LATENCY_COUNT, SERIES_NAMED_SOURCE, SERIES_COUNT };

enum { BIN_VALUE_BITS = 21, BIN_COUNT_BITS = 40, MAX_BIN_VALUE = (1 << BIN_VALUE_BITS) - 1 };

/* Values of one series that are equal or, for latencies from 128 up, within 1 part in 64. From the top it
 * holds the series, the highest of them and their count, so it is 0 only if it is empty. */
typedef uint64_t bin;

static inline unsigned bin_series(bin packed)
{
    return (unsigned)(packed >> (BIN_COUNT_BITS + BIN_VALUE_BITS));
}

static inline uint32_t bin_value(bin packed)
{
    return (uint32_t)bit_field(packed, BIN_COUNT_BITS, BIN_VALUE_BITS);
}

static inline uint64_t bin_count(bin packed)
{
    return bit_field(packed, 0, BIN_COUNT_BITS);
}

/* A zeroed tally is empty. */
struct tally {
    uint64_t count;
    bin *bins;                  /* a hash table */
    struct small_values *small; /* of a hot row, until it is settled */
    uint32_t bin_capacity, bins_used;
    bool has_events;
    uint64_t misses[MISS_COUNT];
    uint64_t latency_sums[LATENCY_COUNT];
};

/* Each is false when memory runs out. */
bool tally_add(struct tally *tally, const struct td_item *sample, uint64_t weight);
bool tally_settle(struct tally *tally); /* after the last sample, before any other call */
bool tally_merge(struct tally *tally, const struct tally *other);

void tally_scale(struct tally *tally, uint64_t factor);
void tally_free(struct tally *tally);

/* False if no sample had that latency. */
bool tally_latency(const struct tally *tally, enum latency latency, double *mean, uint64_t *p99);

/* How many samples the series from `first` to `last` hold. */
uint64_t tally_series_count(const struct tally *tally, unsigned first, unsigned last);

#endif
