/* What the samples of one row add up to. Its size is bounded, however many there are. */
#ifndef TOP_TALLY_H
#define TOP_TALLY_H

#include "figures.h"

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

enum { HAS_EVENTS = 1 << MISS_COUNT, FIRST_NUMBERED_SOURCE = 64 };

/* What was measured of one sampled operation. A 0 means that it was not recorded. */
struct measures {
    uint32_t issue, xlat, total; /* cycles, plus 1 */
    uint32_t source;             /* the index of its name plus 1, or its number plus FIRST_NUMBERED_SOURCE */
    uint32_t misses;             /* a bit for each enum miss, and HAS_EVENTS */
};

/* The counters saturate one by one, so the parts can come to more than the total. */
static ALWAYS_INLINE uint32_t measures_exec(struct measures measures)
{
    uint32_t parts = measures.issue - 1 + measures.xlat - (measures.xlat != 0);
    uint32_t rest = measures.total > parts ? measures.total - parts : 1;
    return rest & -(uint32_t)((measures.issue != 0) & (measures.total != 0));
}

enum { DENSE_VALUES = 512 };

/* Most values are small, and a row with many samples counts those without a search or a branch. */
struct dense_counts {
    uint32_t room; /* for how much more weight */
    uint16_t latencies[LATENCY_COUNT][DENSE_VALUES], sources[DENSE_VALUES / 4], misses[2 * HAS_EVENTS];
};

/* A zeroed tally is empty. */
struct tally {
    uint64_t count;
    bin *bins;                  /* a hash table */
    struct dense_counts *dense; /* of a hot row; what it holds is in no other member until it is settled */
    uint32_t bin_capacity, bins_used;
    bool has_events;
    uint64_t misses[MISS_COUNT];
    uint64_t latency_sums[LATENCY_COUNT];
};

/* False if they do not fit there. */
static ALWAYS_INLINE bool dense_counts_add(struct dense_counts *dense, struct measures measures,
                                           uint64_t weight)
{
    if (UNLIKELY((measures.issue | measures.xlat | measures.total | measures.source << 2) >= DENSE_VALUES ||
                 weight > dense->room))
        return false;
    dense->room -= (uint32_t)weight;
    dense->latencies[LATENCY_ISSUE][measures.issue] += (uint16_t)weight;
    dense->latencies[LATENCY_XLAT][measures.xlat] += (uint16_t)weight;
    dense->latencies[LATENCY_EXEC][measures_exec(measures)] += (uint16_t)weight;
    dense->latencies[LATENCY_TOTAL][measures.total] += (uint16_t)weight;
    dense->sources[measures.source] += (uint16_t)weight;
    dense->misses[measures.misses] += (uint16_t)weight;
    return true;
}

/* Each is false when memory runs out. */
bool tally_add(struct tally *tally, struct measures measures, uint64_t weight);
bool tally_warm(struct tally *tally, uint64_t weight); /* makes room in `dense`, if the row is hot */
bool tally_settle(struct tally *tally);                /* undoes that, before any call below */
bool tally_merge(struct tally *tally, const struct tally *other);

void tally_scale(struct tally *tally, uint64_t factor);
void tally_free(struct tally *tally);

/* False if no sample had that latency. */
bool tally_latency(const struct tally *tally, enum latency latency, double *mean, uint64_t *p99);

/* The sum of the squares of a latency, within the precision of the bins. */
double tally_latency_squares(const struct tally *tally, enum latency latency);

/* How many samples the series from `first` to `last` hold. */
uint64_t tally_series_count(const struct tally *tally, unsigned first, unsigned last);

#endif
