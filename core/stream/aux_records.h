/* What the AUX records add to the buffers: where the recorder's padding starts, where trace was lost, where a
 * decoder must start afresh, and when each part was written.
 *
 * Bytes that no record covers stay in the stream. They are the driver's padding, or trace whose record the
 * kernel had no room for. */
#ifndef CORE_STREAM_AUX_RECORDS_H
#define CORE_STREAM_AUX_RECORDS_H

#include "core/stream/joiner.h"

/* How many of a buffer's last bytes could be the recorder's padding. */
uint64_t trailing_zeros(const struct joiner *joiner, const struct buffer *buffer);

/* For absolute offsets, before the buffers are laid out. */
void remove_padding(struct joiner *joiner);

/* After they are laid out. */
void place_aux_records(struct joiner *joiner);

#endif
