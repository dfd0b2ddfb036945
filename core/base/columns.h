/* The columns of a table of items, from the kinds' declarations. CSV and the Arrow export have the same ones.
 * Lists end in NULL, and a function that returns one gives NULL when memory runs out. */
#ifndef BASE_COLUMNS_H
#define BASE_COLUMNS_H

#include "base/arena.h"

#include <tracedump/tracedump.h>

enum { PROBLEM_LEVELS = TD_LEVEL_GAP | TD_LEVEL_ERROR };

/* The kinds that a trace format has at these levels: its own, and then those that all formats share. */
const struct td_kind *const *kinds_of_levels(struct arena *arena, const char *format, uint32_t levels);

/* `type`, the common fields that any item can have, and then each of the kinds' own fields once. */
const char *const *columns_of_kinds(struct arena *arena, const struct td_kind *const *kinds);

/* The same, followed by the common fields that only decoded trace has. `kinds` may be NULL, for a failure. */
const char *const *columns_of_trace_kinds(struct arena *arena, const struct td_kind *const *kinds);

/* Gaps and errors are rows only where a column was asked for that tells them apart. Returns their levels, or
 * 0. `asked` may be NULL. */
uint32_t columns_problem_levels(const char *const *asked);

#endif
