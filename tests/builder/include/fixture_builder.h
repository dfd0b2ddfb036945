/* Writes synthetic perf.data files and bare traces from a description: see docs/fixtures.md. */
#ifndef FIXTURE_BUILDER_H
#define FIXTURE_BUILDER_H

#include <stdbool.h>

struct fixture_error {
    char message[512];
};

/*
 * Builds `description` into the file `output`. Files that the description names are looked for in
 * `directory`. On failure returns false, with the line number and the cause in `error`.
 */
bool fixture_build(const char *description, const char *directory, const char *output,
                   struct fixture_error *error);

#endif
