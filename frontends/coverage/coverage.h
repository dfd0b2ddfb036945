/* Counts by source line, function and branch, summed over binaries. */
#ifndef COVERAGE_COVERAGE_H
#define COVERAGE_COVERAGE_H

#include "coverage/run_counts.h"

struct covered_line {
    struct table_key key;
    struct source_line source;
    uint64_t count;
    uint64_t first_statement; /* the count of the leftmost that is marked */
    uint64_t calls;           /* of the functions that are declared on it */
    uint32_t function_count;  /* how many those are */
    bool has_run_branch;
    bool surely_ran, may_have_run; /* see evidence.h */
};

struct covered_function {
    struct table_key key;
    struct source_line source;
    const char *name;
    uint64_t count;
    uint32_t last_line; /* that has its code */
    bool surely_ran, may_have_run;
    bool is_inlined, is_lambda;
};

/* One conditional branch instruction. Copies are not summed, as each may test the opposite condition. */
struct covered_branch {
    struct source_line source;
    uint32_t order;
    struct branch_counts ways;
};

/* Zero it to start. */
struct coverage {
    struct table lines, functions;
    ARRAY(struct covered_branch) branches;
    bool ran_optimized_code;
};

/* The order of all three lists. */
int compare_sources(struct source_line a, struct source_line b);

/* The counts must be sorted. False when memory runs out. */
bool coverage_add(struct coverage *coverage, const struct code_map *map, const struct counts *counts);

/* Leaves out what may or may not have run, and sorts all three lists by file and line. Nothing can be added
 * afterwards. */
void coverage_finish(struct coverage *coverage);
void coverage_free(struct coverage *coverage);

#endif
