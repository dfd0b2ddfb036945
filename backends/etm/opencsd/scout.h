/* Looks ahead for a source's next timestamp, with a decoder of its own that only splits packets. It goes on
 * from where it last stopped, so however often it is asked, it reads each byte once. */
#ifndef ETM_SCOUT_H
#define ETM_SCOUT_H

#include "backends/etm/opencsd/source.h"
#include "backends/etm/sync_index.h"

/* Zero it to start. */
struct scout {
    struct source *decoder; /* made on first use */
    struct stream_reader bytes;
    const struct run *run;
    uint64_t asked, reached;     /* `timestamp` is the answer from the first offset up to the second */
    struct frame_position place; /* at or before `reached` */
    uint64_t timestamp;
};

void scout_free(struct scout *scout);

/* The first that ends after the start of the source's latest packet, or NO_TICKS. If it `must_be_own`,
 * tracing may not have started afresh in between. */
uint64_t scout_next_timestamp(struct scout *scout, struct sync_lookup lookup, const struct source *source,
                              bool must_be_own);

#endif
