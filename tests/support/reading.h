/* Opening and selecting through the public API, for tests in which neither may fail. */
#ifndef TESTS_READING_H
#define TESTS_READING_H

#include <tracedump/tracedump.h>

/* The `symdirs` that hold the programs of testdata. */
extern const char *const testdata_symdirs[];

/* These two fill in `size`. */
struct td_reader *open_recording(const char *path, struct td_open_options options);
void select_items(struct td_reader *reader, struct td_selection selection);

/* Like td_reader_next, but NULL comes only at the true end. */
const struct td_batch *next_batch(struct td_reader *reader);

/* For a printer whose output must have room already. */
void never_refill(struct td_output *output);

#endif
