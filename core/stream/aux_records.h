/* What the AUX records add to the buffers: where the recorder's padding starts, where trace was lost, where a
 * decoder must start afresh, and when each part was written.
 *
 * Bytes that no record covers stay in the stream. They are the driver's padding, or trace whose record the
 * kernel had no room for. */
#ifndef CORE_STREAM_AUX_RECORDS_H
#define CORE_STREAM_AUX_RECORDS_H

#include "core/stream/joiner.h"

/* How many of a buffer's last bytes could be the recorder's padding. */
uint64_t trailing_zeros(const struct recording *recording, const struct buffer *buffer);

/* For absolute offsets, before the buffers are laid out. */
void remove_padding(struct joiner *joiner);

/* After they are laid out. */
void place_aux_records(struct joiner *joiner);

/* The closing record of the buffer at `index`, or NULL. `*cursor` starts at 0, and the calls go in order. */
const struct aux_record *closing_record(const struct joiner *joiner, size_t index, size_t *cursor);

/* A ring's size is a power of two. With 0, for offsets that count bytes, the offset stays as it is. */
static inline uint64_t place_in_ring(uint64_t offset, uint64_t ring_size)
{
    return offset & (ring_size - 1);
}

static inline uint64_t padding_after(const struct joiner *joiner, const struct aux_record *record,
                                     const struct buffer *buffer)
{
    return place_in_ring(aux_end(buffer) - record->end, joiner->ring_size);
}

#endif
