/* Merging the lanes into the log, span by span, by their keys. A key is a time on perf's clock or, where the
 * trace has none, the trace's own timestamp.
 *
 * Equal keys go by stream and trace ID, and a lane's own order is always kept. Gaps and errors that belong to
 * no source come just before the first item that lies after them in their stream.
 *
 * To show only the end of the trace, each lane starts in a window at the end of its stream, which grows until
 * the lane has a timed item in it. Nothing is shown until the latest of those, so that what is shown is
 * whole.
 *
 * One thread merges at a time. It takes the lanes' lock only between tapes. */
#ifndef SCHEDULER_MERGE_H
#define SCHEDULER_MERGE_H

#include "base/os.h"
#include "core/calls/calls.h"
#include "core/scheduler/lanes.h"

/* How far the merge has got in a lane. */
struct lane_cursor {
    struct lane *lane;
    struct tape *tape; /* NULL between tapes */
    const struct span *span;
    uint32_t taken; /* the index after its entries that stacks have taken, or 0 */
    /* A timestamp can be earlier than the flow that follows it (see calls_take_spans). Spans that have the
     * key `lagging_key` then wait for the lane's next key, `waits_until`. */
    uint64_t lagging_key, waits_until;
    bool must_wait;                /* `waits_until` is yet to be found */
    uint64_t last_time;            /* of its latest timed span */
    size_t live_siblings;          /* for a shared lane: how many of its stream's others have not ended */
    uint64_t clear_until;          /* for a shared lane: it has nothing left before this offset */
    const struct run *untimed_run; /* in which it has given up waiting for a timestamp */
    bool has_had_time, has_reported_no_time;
    bool is_placed; /* its window holds a timed item, or all that it has */
};

struct contender {
    uint64_t key;
    struct lane_cursor *cursor;
};

struct merge {
    struct lanes *lanes;
    os_mutex *mutex;
    struct log *log;
    struct calls *calls; /* or NULL */
    struct lane_cursor *cursors;
    ARRAY(struct contender) heap;
    ARRAY(struct lane_cursor *) hungry; /* those that have no span in hand */
    struct lane *needed;                /* the one that it stopped for */
    uint64_t window;                    /* in bytes; UINT64_MAX for the whole trace */
    uint64_t whole_after;               /* the key after which no lane lacks anything */
    bool is_hiding;                     /* until that key */
    bool is_partial;                    /* the windows leave something out */
    bool has_started;                   /* every source's lane has found its first span, or has ended */
    bool is_timed;                      /* keys are on perf's clock */
    bool times_lag;                     /* flow may resume ahead of its timestamp */
    /* For noticing time that runs backwards: the lane that last gave a timed span, that span's time, and the
     * latest time from any other lane. */
    const struct lane_cursor *last_cursor;
    uint64_t latest_time, latest_time_elsewhere;
};

enum merge_result { MERGE_HAS_PAGE, MERGE_NEEDS_TAPE, MERGE_ENDED };

/* Set the first four members and `window`, and zero the rest. False when memory runs out. */
bool merge_init(struct merge *merge);
void merge_free(struct merge *merge);

/* Call it without the lock. It also ends when memory runs out, which the log shows. */
enum merge_result merge_run(struct merge *merge);

#endif
