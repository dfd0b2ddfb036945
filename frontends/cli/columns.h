/* The field names that a set of levels offers, from the kinds' declarations. */
#ifndef CLI_COLUMNS_H
#define CLI_COLUMNS_H

#include "report.h"

/* `type`, the item's own members, then each field once, ending in NULL. NULL after a complaint. */
const char *const *columns_of_levels(struct arena *arena, const char *format, uint32_t levels);
const char *const *columns_of_kinds(struct arena *arena, const struct td_kind *const *kinds);

/* Checks --fields against what is offered, and puts `type` first in CSV. False after a complaint. */
bool columns_apply(struct options *options, const char *const *offered);

/* --list-fields. */
bool list_fields(struct options *options, struct console *console);

#endif
