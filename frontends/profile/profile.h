/* Profiles for compilers. profile.c gathers the counts and picks the binary; writers.c spells them. */
#ifndef PROFILE_PROFILE_H
#define PROFILE_PROFILE_H

#include "base/table.h"
#include "report.h"

enum profile_event { RETIRED, L1D_MISS, LLC_MISS, TLB_MISS, BRANCH_MISS, EVENT_COUNT };

extern const char *const profile_event_names[EVENT_COUNT + 1]; /* the last is "all" */

/* The end of a branch that lies in another binary, or outside the trace. */
#define ELSEWHERE UINT64_MAX

/* What is counted, and the keys. The places are offsets in the file, but addresses for BOLT. */
enum series {
    RANGES,    /* the first and the last instruction */
    BRANCHES,  /* from and to */
    ADDRESSES, /* a sampled instruction, twice */
    NOT_TAKEN, /* the same, where its condition failed */
    SERIES_COUNT,
};

struct counter {
    struct table_key key;
    uint64_t counts[EVENT_COUNT];
};

struct counts {
    struct table series[SERIES_COUNT];
    bool is_traced; /* the ranges hold every instruction that ran */
};

/* Sorts the entries in place: after it a table can be walked, but neither searched nor added to. */
void counts_sort(struct counts *counts);

void write_autofdo(struct console *console, const struct counts *counts, enum profile_event event);

/* False when memory runs out. */
bool write_bolt(struct console *console, const struct counts *counts, enum profile_event event);

#endif
