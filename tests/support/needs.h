/* What a test cannot run without. A need is "opencsd", "libipt", "capstone", "no opencsd", "no libipt",
 * "corpus", "perf events" or "program NAME". scripts/test lists the skips by need, so no test skips in any
 * other way. */
#ifndef TESTS_NEEDS_H
#define TESTS_NEEDS_H

/* Skips the calling test unless the need is met. `case_name` tells a parameterized test's cases apart. */
void case_needs(const char *case_name, const char *need);

static inline void test_needs(const char *need)
{
    case_needs("", need);
}

#endif
