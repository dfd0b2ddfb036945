/* Where each source's sync points lie in a run of frames.
 *
 * Sources that share a sink sync at different places, and one may be idle for megabytes. To take a run up in
 * the middle, a thread needs to know what the frames before have established, and where it can find each
 * source's earlier bytes. One pass over the frames, which decodes no packets, notes both. The pass goes only
 * as far as it is asked to, and all threads share its result. A thread that decodes a run from its start
 * never asks.
 *
 * A call that cannot read the trace, or runs out of memory, stops the job and finds nothing. */
#ifndef ETM_SYNC_INDEX_H
#define ETM_SYNC_INDEX_H

#include "backends/etm/frames.h"
#include "backends/etm/segment.h"
#include "core/job/job.h"

struct id_set {
    uint64_t words[(ID_COUNT + 63) / 64];
};

static inline bool id_set_has(const struct id_set *set, unsigned id)
{
    return set->words[id / 64] >> id % 64 & 1;
}

/* What the frames before a place have established. A barrier or a broken frame starts it afresh. */
struct sink_state {
    struct frame_position place;
    struct frame_position since; /* the run's start, or just after the latest barrier */
    struct id_set ids;           /* of the data bytes since then */
    unsigned last_id;            /* of the last data byte, or ID_COUNT */
    uint64_t burst_start;        /* where that source took over */
    struct ownerless ownerless;
};

static inline struct sink_state sink_state_afresh(struct frame_position place)
{
    return (struct sink_state){.place = place, .since = place, .last_id = ID_COUNT};
}

void sink_state_take_change(struct sink_state *state, const struct frame_reader *reader,
                            const struct frame *frame);

/* Takes in the frame that `reader` has just given. */
static inline void sink_state_take(struct sink_state *state, const struct frame_reader *reader,
                                   const struct frame *frame)
{
    state->place = reader->place;
    if (frame->burst_count != 1 || frame->bursts[0].id != state->last_id || state->last_id == NO_ID)
        sink_state_take_change(state, reader, frame);
}

/* The end of an A-sync, and so the start of a segment. */
struct sync_point {
    uint64_t offset;             /* of the A-sync's last byte */
    struct frame_position frame; /* which holds that byte */
    bool has_summary;
    struct segment_summary summary;
};

/* The two calls of `struct backend` that make and free the index. */
void *sync_index_create(void);
void sync_index_free(void *index);

/* One thread's way to the index of a run. `bytes` is for its use alone. */
struct sync_lookup {
    struct job *job;
    const struct stream *stream;
    const struct run *run;
    struct stream_reader *bytes;
};

/* The state after the frames that end at or before `offset`. */
struct sink_state sync_index_state_at(const struct sync_lookup *lookup, uint64_t offset);

/* How many of a source's sync points lie before `offset`. */
size_t sync_index_rank(const struct sync_lookup *lookup, uint8_t id, uint64_t offset);

/* A source's sync point by its number, if it lies before `limit`. */
bool sync_index_get(const struct sync_lookup *lookup, uint8_t id, size_t number, uint64_t limit,
                    struct sync_point *point);

/* Shares the summary of a whole segment with the other threads. */
void sync_index_keep_summary(const struct sync_lookup *lookup, uint8_t id, size_t number,
                             struct segment_summary summary);

/* Reads the bytes of one source, and jumps over long stretches that have none. */
struct burst_reader {
    const struct sync_lookup *lookup;
    uint8_t id;
    uint64_t begin, end; /* of the bytes wanted */
    uint64_t block_end;  /* up to which frames are worth reading */
    struct frame_reader frames;
    unsigned next_burst;
    struct frame frame; /* the one that the latest burst lies in */
};

/* `from` is the place of a frame that starts at or before `begin`. */
void burst_reader_start(struct burst_reader *reader, const struct sync_lookup *lookup, uint8_t id,
                        struct frame_position from, uint64_t begin, uint64_t end);
bool burst_reader_next(struct burst_reader *reader, struct burst *burst);

#endif
