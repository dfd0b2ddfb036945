/* OpenCSD's snapshot directories: INI files that describe cores, trace sources, buffers and memory dumps. */
#ifndef ETM_SNAPSHOT_H
#define ETM_SNAPSHOT_H

#include "backends/etm/units.h"

/* Extraction keeps to these too, so that all that it writes can be opened. */
enum { MAX_SNAPSHOT_BUFFERS = MAX_UNITS, MAX_SNAPSHOT_SOURCES = 4 * MAX_UNITS };

/* Adds a stream for each buffer. False if the directory is no snapshot. */
bool snapshot_open(struct recording *recording);

/* Adds a unit for each source of each buffer, in the order of the streams, and the code of their cores. */
void snapshot_state_units(struct recording *recording, struct snapshot *snapshot);

void snapshot_free(struct snapshot *snapshot);

/* What a snapshot calls a way of framing. It has no name for a trace port's, so PORT_FRAMING_KEY adds that.
 */
const char *snapshot_format_name(enum framing framing);

#define PORT_FRAMING_KEY "tpiu"

#endif
