/* Which missing binaries the user is told of. Samples are whole without their binaries, so one matters only
 * if the output is grouped or filtered by what is read from it, or if a file of its name was passed over. */
#ifndef FRONTENDS_ABSENCES_H
#define FRONTENDS_ABSENCES_H

#include "problems.h"

#include <inttypes.h>

/* Takes their count, and its plural(). */
#define LOST_RECORDS_COMPLAINT                                                                               \
    "the kernel dropped %" PRIu64 " perf record%s, so threads and binaries may be wrong"
#define ABSENCE_COMPLAINT "no symbols: %s; give it with --symdir DIR"

/* Whether any of the keys, as in "symbol,tid", is read from a binary. Where rows are paired `by_name`, as
 * with a baseline, a `pc` is too: it stands for a function and an offset. */
bool keys_need_binaries(const char *keys, bool by_name);

/* The same for the fields that conditions test. The list may be NULL. */
bool conditions_need_binaries(const char *const *conditions);

/* As td_reader_next_absence, but only those that matter and that no error in `problems` has named. */
bool absences_next(const struct td_reader *reader, const struct problems *problems, bool needs_binaries,
                   size_t *position, struct td_absence *absence);

#endif
