/* Holds a reader's items, one by one, against the ledger that the fixture builder writes for a ring.
 * docs/fixtures.md has the format. Streams go by their names, such as "cpu0". The functions that take an item
 * return NULL, or what is wrong in words that last until the next call. */
#ifndef TESTS_RING_TRUTH_H
#define TESTS_RING_TRUTH_H

#include <stdbool.h>
#include <stdint.h>

struct ring_step {
    uint64_t tid, address, time;
};

/* What ledgers have asked for, so that a test can tell that it has tried something. */
struct ring_tally {
    uint64_t steps;
    uint64_t steps_with_tid; /* Those that the reader gave a thread. */
    unsigned causes;
};

struct ring_truth *ring_truth_read(const char *path, struct ring_tally *tally);
void ring_truth_free(struct ring_truth *truth);

/* A `tid` or `time` of 0 matches any. If the step can be only one of the ledger's, `time` is set to its. */
const char *ring_truth_take_step(struct ring_truth *truth, const char *stream, struct ring_step *step);
const char *ring_truth_take_gap(struct ring_truth *truth, const char *stream, const char *cause);
const char *ring_truth_finish(struct ring_truth *truth);

/* Whether any step must come out of the stream, or of any stream if it is NULL. */
bool ring_truth_needs_steps(const struct ring_truth *truth, const char *stream);

/* `causes` are separated by spaces. */
bool ring_tally_has_gaps(const struct ring_tally *tally, const char *causes);

#endif
