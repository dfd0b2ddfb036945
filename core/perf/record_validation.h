/* Telling a record from garbage. The format has no checksums, so this goes by plausible headers in a row. */
#ifndef CORE_PERF_RECORD_VALIDATION_H
#define CORE_PERF_RECORD_VALIDATION_H

#include "core/perf/records.h"

enum { MAX_RECORD_SIZE = 64 << 20 };

/* Records in one input, up to `end`. */
struct record_range {
    const struct input *input;
    struct input_window window;
    size_t read_ahead;
    uint64_t end;
    bool open_ended; /* the last record may stop short */
    bool swapped;
    bool is_growing;   /* more will follow `end`, */
    bool is_undecided; /* and the calls below set this if their answer has to wait for it */
};

/* Whether the header has a type that we know, and a size that such a record can have. */
bool header_is_familiar(const struct record *header);

/* Whether an unfamiliar header at `at` is a type newer than we are, with valid records after it. */
bool header_is_newer(struct record_range *range, uint64_t at);

/* The first place from `at` on where valid records start, or the range's end. If that is undecided, the
 * place from which to search again. */
uint64_t find_valid_record(struct record_range *range, uint64_t at);

/* Where a trace buffer's bytes lie in a range. */
struct buffer_extent {
    uint64_t begin;
    uint64_t stated_end;    /* by its own record */
    uint64_t announced_end; /* by the AUX records before it; `begin` if they say nothing */
};

/* Where the buffer really ends: not at its stated end if records surely start elsewhere. `*searched` keeps
 * what was looked through in vain from being read again; it starts at 0 for each range. */
uint64_t find_buffer_end(struct record_range *range, struct buffer_extent extent, uint64_t *searched);

#endif
