/* Reading a recording's threads and mappings from its records. */
#ifndef PLACES_SIDEBAND_H
#define PLACES_SIDEBAND_H

#include "core/places/machine_map.h"

/* False on failure, with `error` set unless memory ran out. */
bool machine_read_sideband(struct machine *machine, struct td_error *error);

#endif
