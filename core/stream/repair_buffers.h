/* The part of repair.h that judges the buffers' offsets. */
#ifndef CORE_STREAM_REPAIR_BUFFERS_H
#define CORE_STREAM_REPAIR_BUFFERS_H

#include "core/stream/joiner.h"

/* For a full recording. */
void repair_buffers(struct joiner *joiner);

/* A snapshot can start anywhere, but it ends with an AUX record: its closing record (laps.h). For offsets
 * that are places in the ring, the ring's size must be known. */
void repair_snapshots(struct joiner *joiner);

#endif
