/* OpenCSD's snapshot directories: INI files that describe cores, trace sources, buffers and memory dumps. */
#ifndef ETM_SNAPSHOT_H
#define ETM_SNAPSHOT_H

#include "backends/etm/units.h"

/* Adds a stream for each buffer. False if the directory is no snapshot. */
bool snapshot_open(struct recording *recording);

/* Adds a unit for each source, and the code of their cores. */
void snapshot_state_units(struct recording *recording, const struct snapshot *snapshot);

/* What a snapshot calls a way of framing. */
const char *snapshot_format_name(enum framing framing);

/* What a snapshot calls an address space. */
extern const char *const snapshot_space_names[SPACE_COUNT];

#endif
