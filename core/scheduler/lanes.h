/* Decoding each lane's pieces into a queue of tapes, on any thread and a little ahead of the merge.
 *
 * Each lane has its own place in its stream. Lanes that are at the same place are decoded together, so
 * sources that share a stream and keep pace cost one pass. One whose queue is full is left behind, and one
 * that has nothing to show runs ahead, so memory is bounded however the sources are interleaved.
 *
 * A piece can give any amount of items. Each decoder therefore runs on a stack of its own, and pauses when
 * its tapes are large, until the merge wants more of them.
 *
 * The caller holds one lock over every call but lanes_decode. */
#ifndef SCHEDULER_LANES_H
#define SCHEDULER_LANES_H

#include "core/order/recorder.h"
#include "core/scheduler/cuts.h"

/* A place in a lane's queue. */
struct tape_slot {
    struct tape_slot *next;
    struct request *request; /* NULL once the tape is there */
    struct tape *tape;
    uint64_t begin; /* of its piece */
};

struct lane {
    const struct stream *stream;
    struct lane *siblings; /* the first of its stream's */
    struct stream_progress progress;
    uint64_t first, begin, end; /* the selected part of the stream, and where this lane starts in it */
    struct tape_slot *oldest, *newest;
    size_t slot_count, queued_size;
    size_t read_ahead; /* how many slots it may have without being asked; this grows each time it runs dry */
    struct lane *next_waiting;
    bool is_waiting; /* for a turn at reading ahead */
    bool has_had_tape;
    bool is_parked; /* it is not to be decoded yet */
};

struct lanes {
    const struct view *view;
    struct cutter cutter;
    ARRAY(struct lane) list;
    size_t per_stream, most_read_ahead;
    struct lane *first_waiting, *last_waiting;
    ARRAY(struct lane_decoder *) decoders;
    struct tape_pool pool;
    uint64_t decoded_bytes;
    struct td_error failure;
};

/* Makes the lanes of every selected stream. False when memory runs out. */
bool lanes_init(struct lanes *lanes, const struct view *view, unsigned threads);
void lanes_free(struct lanes *lanes);

/* Makes a lane that has an empty queue start at an offset. */
void lanes_seek(struct lanes *lanes, struct lane *lane, uint64_t begin);

static inline bool lane_has_ended(const struct lane *lane)
{
    return !lane->oldest && lane->progress.done >= lane->end;
}

/* The lane's next tape, or NULL if that is not there yet. The caller releases it. */
struct tape *lanes_take_tape(struct lanes *lanes, struct lane *lane);

/* Work for the calling thread: what the `needed` lane waits for or, if another thread is at that, any that
 * will be wanted soon. `needed` may be NULL. NULL if there is none, or after a failure. */
struct request *lanes_choose_request(struct lanes *lanes, struct lane *needed);

/* Does the work, without the lock. lanes_deliver must follow. */
void lanes_decode(struct request *request);
void lanes_deliver(struct lanes *lanes, struct request *request);

#endif
