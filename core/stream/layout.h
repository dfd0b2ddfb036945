/* Lays a stream's buffers end to end. Where two meet, the later either carries on from the earlier, once the
 * bytes that it repeats are left out, or starts a new run, usually after a gap. */
#ifndef CORE_STREAM_LAYOUT_H
#define CORE_STREAM_LAYOUT_H

#include "core/stream/joiner.h"

/* Sets each buffer's offset, and the stream's size. */
void lay_out_buffers(struct joiner *joiner);

#endif
