/* What the samples of one row add up to. Its size is bounded, however many there are. */
#ifndef TOP_TALLY_H
#define TOP_TALLY_H

#include "base/array.h"

#include <tracedump/tracedump.h>

enum miss { MISS_L1D, MISS_LLC, MISS_TLB, MISS_REMOTE, MISS_BRANCH, MISS_COUNT };

/* Execution is what the total leaves after issue and translation. */
enum latency { LATENCY_ISSUE, LATENCY_XLAT, LATENCY_EXEC, LATENCY_TOTAL, LATENCY_COUNT };

/* The series of bins, after the latencies': data sources by the index of their name, and by number. */
enum { SERIES_NAMED_SOURCE = LATENCY_COUNT, SERIES_NUMBERED_SOURCE };

/* Values of one series that are equal or, from 128 up, within 1 part in 64. */
struct bin {
    uint32_t key;
    uint32_t highest;
    uint64_t count;
};

enum { BIN_SERIES_SHIFT = 28 };

/* A zeroed tally is empty. */
struct tally {
    uint64_t count;
    bool has_events;
    uint64_t misses[MISS_COUNT];
    uint64_t latency_sums[LATENCY_COUNT];
    ARRAY(struct bin) bins; /* by key */
};

/* Each is false when memory runs out. */
bool tally_add(struct tally *tally, const struct td_item *sample);
bool tally_merge(struct tally *tally, const struct tally *other);

/* False if no sample had that latency. */
bool tally_latency(const struct tally *tally, enum latency latency, double *mean, uint64_t *p99);

static inline unsigned bin_series(const struct bin *bin)
{
    return bin->key >> BIN_SERIES_SHIFT;
}

#endif
