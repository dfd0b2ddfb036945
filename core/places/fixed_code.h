/* Code that the user or a snapshot puts at a fixed address. */
#ifndef PLACES_FIXED_CODE_H
#define PLACES_FIXED_CODE_H

#include "core/places/machine_map.h"

/* False on failure, with `error` set unless memory ran out. */
bool machine_add_fixed_code(struct machine *machine, struct td_error *error);

#endif
