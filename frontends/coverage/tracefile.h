/* Coverage in lcov's format, as both genhtml 1.16 and the stricter genhtml 2 read it. */
#ifndef COVERAGE_TRACEFILE_H
#define COVERAGE_TRACEFILE_H

#include "console.h"
#include "coverage/coverage.h"

#define OPTIMIZED_CAVEAT                                                                                     \
    "optimised code ran, so a few lines may wrongly show as run or as not run; build with -O0 to avoid this"

/* The coverage must be finished. `caveat`, unless NULL, becomes a comment. False when memory runs out. */
bool write_tracefile(struct console *console, const struct coverage *coverage, const char *caveat);

#endif
