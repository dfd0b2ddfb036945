/* What is counted for one binary. The places are offsets in its file, but link addresses for BOLT. */
#ifndef PROFILE_COUNTS_H
#define PROFILE_COUNTS_H

#include "base/table.h"

enum profile_event { RETIRED, L1D_MISS, LLC_MISS, TLB_MISS, BRANCH_MISS, EVENT_COUNT };

extern const char *const profile_event_names[EVENT_COUNT + 1]; /* the last is "all" */

/* The end of a branch that lies in another binary, or outside the trace. */
#define ELSEWHERE UINT64_MAX

/* Only AArch64 gives samples. */
enum { SAMPLED_INSN_SIZE = 4 };

/* The comments give the keys. */
enum series {
    RANGES,    /* the first and the last instruction */
    BRANCHES,  /* from and to */
    ADDRESSES, /* a sampled instruction, twice */
    NOT_TAKEN, /* the same, where its condition failed */
    RUN_UPS,   /* the branch target before any other sampled instruction, and that instruction */
    LONE,      /* a sampled instruction that no range speaks for, twice */
    JOINS,     /* an instruction that did not branch, and the next, where no range holds both */
    SERIES_COUNT,
};

struct counter {
    struct table_key key;
    uint64_t counts[EVENT_COUNT];
};

struct counts {
    struct table series[SERIES_COUNT];
};

/* Finds or adds. NULL when memory runs out. */
static inline struct counter *counter_at(struct table *series, uint64_t a, uint64_t b)
{
    return table_find_or_add(series, sizeof(struct counter), (struct table_key){a, b});
}

/* Works out LONE, JOINS and the ranges of samples, and sorts each series in place: after it they can be
 * walked, but neither searched nor added to. False when memory runs out. */
bool counts_finish(struct counts *counts);
void counts_free(struct counts *counts);

#endif
