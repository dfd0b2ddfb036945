/* Holds one output of a command against the expectation lines of a case file. */
#ifndef TESTS_EXPECTATION_H
#define TESTS_EXPECTATION_H

#include <stdbool.h>
#include <stddef.h>

struct checked_output {
    const char *text;
    const char *next_exact;   /* The first line that no `=` has matched. */
    const char *next_ordered; /* Where the next `>` starts to look. */
    bool has_expectation;
    bool is_exact;
    bool has_absence, has_other; /* There was a `!` or `* 0 TEXT`, and there was anything else. */
};

struct checked_output checked_output_start(const char *text);

/* `sign` is one of = > ! *. Returns what is wrong, or NULL. */
const char *checked_output_expect(struct checked_output *output, char sign, const char *text);
const char *checked_output_finish(const struct checked_output *output);

#endif
