/* What is counted for one binary. The places are `dso_offset`s while a recording is read, and are then turned
 * into what the profile's format wants. */
#ifndef PROFILE_COUNTS_H
#define PROFILE_COUNTS_H

#include "profile/series.h"

#include <tracedump/tracedump.h>

enum profile_event { RETIRED, L1D_MISS, LLC_MISS, TLB_MISS, BRANCH_MISS, EVENT_COUNT };

extern const char *const profile_event_names[EVENT_COUNT + 1]; /* the last is "all" */
extern const uint64_t profile_event_bits[EVENT_COUNT];

/* Only AArch64 gives samples. */
enum { SAMPLED_INSN_SIZE = 4 };

/* Each series counts pairs of places. The comments give the pair; "twice" means that both are one place. */
enum series_name {
    RANGES,         /* the first and the last instruction of a traced range; in the end, of any */
    SAMPLED_RANGES, /* the same for a range that a sampled branch stands for */
    RUN_UPS,        /* the last branch target before a sampled instruction, if known, and that instruction */
    NOT_TAKEN,      /* a sampled instruction whose condition failed, twice */
    LONE,           /* a sampled instruction that no longer range speaks for, twice */
    JOINS,          /* an instruction that did not branch, and the next, where no range holds both */
    CALLS,          /* from and to, where they are set apart from the other branches */
    BRANCHES,       /* from and to; add an event for those that had it */
    ADDRESSES = BRANCHES + EVENT_COUNT, /* a sampled instruction, twice; likewise */
    SERIES_COUNT = ADDRESSES + EVENT_COUNT,
};

/* Zero it to start. Each call that returns bool is false when memory runs out. */
struct counts {
    struct series series[SERIES_COUNT];
};

/* Moves all of `other` into `counts`. */
bool counts_take(struct counts *counts, struct counts *other);
bool counts_sort(struct counts *counts);

typedef bool place_converter(const struct td_image *image, uint64_t dso_offset, uint64_t *place);

enum conversion { CONVERTED_ALL, CONVERTED_SOME, CONVERTED_NONE };

/* Of sorted counts. What lies at a place that cannot be converted is left out, except that a branch keeps its
 * other end, as one between binaries does. */
enum conversion counts_convert(struct counts *counts, const struct td_image *image, place_converter *convert);

/* Readies the counts for writing: sorts them, divides them by `unit`, and brings all ranges together. */
bool counts_finish(struct counts *counts, uint64_t unit, bool wants_joins);
void counts_free(struct counts *counts);

static inline uint64_t excess(uint64_t count, uint64_t accounted)
{
    return count - min_u64(count, accounted);
}

#endif
