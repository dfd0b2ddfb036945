/* A machine is the recording's threads and mappings, versioned by time. It is built once, only for levels
 * that need it, and shared by all threads; binaries load when first asked for. */
#ifndef PLACES_MACHINE_H
#define PLACES_MACHINE_H

#include "core/model/recording.h"

struct machine;

/* NULL on failure, with `error` set. */
struct machine *machine_build(const struct recording *recording, struct td_error *error);
void machine_free(struct machine *machine);

/* For the one thread that builds it. */
struct threads *machine_threads(struct machine *machine);

/* Whether memory ran out while a binary was loading, so that answers may have been short. */
bool machine_is_exhausted(const struct machine *machine);

bool machine_next_absence(const struct machine *machine, size_t *position, struct td_absence *absence);
const char *machine_warning(const struct machine *machine, size_t index); /* NULL past the last */

#endif
