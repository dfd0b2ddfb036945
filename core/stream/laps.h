/* Snapshots whose offsets are places in the ring, which say nothing of how often it has gone round.
 *
 * perf stops the event to take a snapshot, so each ends where an AUX record ends: its closing record. If the
 * records also give the size of every write, they add up to the laps, and all offsets can be made absolute.
 */
#ifndef CORE_STREAM_LAPS_H
#define CORE_STREAM_LAPS_H

#include "core/stream/joiner.h"

/* A ring's size is a power of two. */
static inline uint64_t place_in_ring(uint64_t offset, uint64_t ring_size)
{
    return offset & (ring_size - 1);
}

/* Sets the joiner's `ring_size` and `offsets`, and takes the padding off buffers with a closing record. */
void count_laps(struct joiner *joiner);

/* The closing record of the buffer at `index`, or NULL. `*cursor` starts at 0, and the calls go in order. */
const struct aux_record *closing_record(const struct joiner *joiner, size_t index, size_t *cursor);

#endif
