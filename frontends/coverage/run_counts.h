/* How often each instruction of a binary ran, and which way each of its branches went. */
#ifndef COVERAGE_RUN_COUNTS_H
#define COVERAGE_RUN_COUNTS_H

#include "coverage/code_map.h"
#include "profile/counts.h"

struct run_counts {
    const struct counts *counts;
    struct series steps; /* the offsets at which the count changes, each with the new count */
};

struct branch_counts {
    uint64_t fell_through, taken;
};

/* `counts` must be sorted, and must last. False when memory runs out. Free it either way. */
bool run_counts_make(struct run_counts *run, const struct counts *counts);
void run_counts_free(struct run_counts *run);

/* The highest count of the instruction at `offset` and the others that start within `size` bytes of it. */
uint64_t run_counts_highest(const struct run_counts *run, uint64_t offset, uint64_t size);

struct branch_counts run_counts_of_branch(const struct run_counts *run, const struct transfer *branch);

#endif
