/* Snapshots whose offsets are places in the ring, which say nothing of how often it has gone round.
 *
 * perf stops the event to take a snapshot, so each ends where an AUX record ends: its closing record. If the
 * records also give the size of every write, they add up to the laps, and all offsets can be made absolute.
 */
#ifndef CORE_STREAM_LAPS_H
#define CORE_STREAM_LAPS_H

#include "core/stream/joiner.h"

/* Sets the joiner's `ring_size` and `offsets`, and takes the padding off buffers with a closing record. */
void count_laps(struct joiner *joiner);

#endif
