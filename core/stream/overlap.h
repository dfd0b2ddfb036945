/* Whether a snapshot starts with bytes that the stream already ends with.
 *
 * Equal bytes are weak evidence, since a program that repeats itself makes the same trace again, and joining
 * two snapshots that only look alike would give flow that never ran. How much more it takes depends on how
 * much the offsets have said. In each call, `reach` is how far they put the snapshot's start before the end.
 */
#ifndef CORE_STREAM_OVERLAP_H
#define CORE_STREAM_OVERLAP_H

#include "core/stream/joiner.h"

/* Where the next snapshot meets the buffers that are laid out already. */
struct seam {
    struct joiner *joiner;
    uint64_t run_begin;         /* the stream is unbroken from here on */
    struct buffer *last_filled; /* the last of them that is not a mere repeat */
    const struct buffer *later;
};

/* All zeros is a plain gap. Bytes that may well be a repeat are left out even if that is not proved, so that
 * nothing comes twice, and then there is a gap as well. */
struct overlap {
    uint64_t repeated; /* leading bytes of the snapshot to leave out */
    uint64_t padding;  /* zeros at the stream's end that turn out not to be trace */
    bool is_proved;    /* what is left of the snapshot follows straight on */
    /* It does follow these bytes, from a sync point among them, but they may be a second copy that the
     * program made later. So decoding can go straight on, and yet trace may be lost here. */
    bool may_hide_loss;
};

/* The offsets say that there is an overlap. The bytes need only agree. */
struct overlap overlap_stated(const struct seam *seam, uint64_t reach);

/* There is one unless the ring has gone round. The bytes must hold a sync point with a timestamp, or else
 * occur nowhere else nearby. */
struct overlap overlap_suspected(const struct seam *seam, uint64_t reach);

/* There are no offsets. Among so many places to try, some will match by chance, so the same is asked of the
 * bytes, and they must either hold a sync point or be long. Without timestamps, even that leaves a doubt. */
struct overlap overlap_sought(const struct seam *seam);

#endif
