/* The cores of a snapshot: their numbers, their profiles and the code in their memory dumps. */
#ifndef ETM_SNAPSHOT_CORES_H
#define ETM_SNAPSHOT_CORES_H

#include "backends/etm/ini_file.h"
#include "backends/etm/units.h"

enum { MAX_SNAPSHOT_DUMPS = 1 << 20 };

/* What a snapshot calls an address space. */
extern const char *const snapshot_space_names[SPACE_COUNT];

/* The N of a core named cpu_N, or NO_CPU. */
int32_t core_number_in_name(const char *name);

/* Adds a core's dumps to the recording. Returns a unit that has only what the core says of its sources. */
struct unit core_read(struct recording *recording, const struct ini *core, int32_t cpu);

#endif
