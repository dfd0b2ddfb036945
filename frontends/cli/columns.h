/* The field names that a set of levels offers, from the kinds' declarations. */
#ifndef CLI_COLUMNS_H
#define CLI_COLUMNS_H

#include "base/columns.h"
#include "report.h"

/* The columns of a dump, ending in NULL. NULL after a complaint. */
const char *const *columns_of_levels(struct arena *arena, const char *format, uint32_t levels);

/* Checks --fields against what is offered, and puts `type` first in CSV. False after a complaint. */
bool columns_apply(struct options *options, const char *const *offered);

/* --list-fields. */
bool list_fields(struct options *options, struct console *console);

#endif
