/* How much of each stream could not be decoded.
 *
 * An error breaks decoding off, and the next sample or range shows that it has resumed. The bytes between
 * the two are undecoded. Workers see a stream in parts, so each notes how its parts begin and end, and
 * breaks_finish joins them: the result does not depend on the number of threads. Where CPUs share a stream,
 * their trace is interleaved, and the shares are near but not exact. */
#ifndef FRONTENDS_BREAKS_H
#define FRONTENDS_BREAKS_H

#include "base/array.h"

#include <tracedump/tracedump.h>

/* Neighbouring items of one stream that one worker saw. */
struct stream_part {
    uint64_t sequence;
    uint32_t stream;
    bool is_broken;  /* at its end */
    uint64_t first;  /* the offset of its first error, sample or range */
    uint64_t broken; /* where the last break began */
    uint64_t undecoded;
};

/* Zero it to start. */
struct breaks {
    ARRAY(struct stream_part) parts;
};

struct decoded_bytes {
    uint64_t tried; /* from where each stream first gave anything, to its end */
    uint64_t undecoded;
};

/* Each is false when memory runs out. */
bool breaks_add(struct breaks *breaks, const struct td_batch *batch);
bool breaks_merge(struct breaks *into, const struct breaks *from);

/* All is 0 under a slice, which hides where decoding resumes. */
struct decoded_bytes breaks_finish(struct breaks *breaks, const struct td_reader *reader,
                                   const struct td_selection *selection);
void breaks_free(struct breaks *breaks);

#endif
