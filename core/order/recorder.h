/* Takes a job's batches, and puts their items on tapes: one for each lane of the stream in hand.
 *
 * A lane is a row of items whose times rise. Most streams are one lane. Where timed sources share a stream,
 * each trace ID is a lane, and the gaps and errors that belong to no source are one more. */
#ifndef ORDER_RECORDER_H
#define ORDER_RECORDER_H

#include "core/order/tape.h"

enum { SHARED_LANE = 128, MAX_LANES };

/* Where the next item of a lane goes. */
struct tape_head {
    struct tape *tape; /* NULL until it has an item */
    bool is_wanted;
    uint64_t span_size;    /* how many offsets the last span still takes; 0 once it is closed */
    size_t repeated_spans; /* how many in a row began by counting more of the function that flow was in */
};

/* Zero it, then set `job` and `pool`. */
struct recorder {
    struct job *job;
    struct tape_pool *pool;
    const struct piece *piece;
    struct graph_memory *graph;
    size_t size;      /* of all its tapes, roughly */
    bool has_scratch; /* the batch in hand may have texts that do not outlast it */
    struct tape_head heads[MAX_LANES];
};

static inline size_t lanes_per_stream(const struct recording *recording)
{
    return recording->trace.mixes_sources && recording->trace.has_timestamps ? MAX_LANES : 1;
}

/* False when memory runs out. */
bool recorder_take(struct recorder *recorder, const struct td_batch *batch);

/* Hands over a lane's tape, or NULL, and starts a new one. */
struct tape *recorder_cut(struct recorder *recorder, size_t lane);

/* Takes over the memory of a graph that the job is done with. False when memory runs out. */
bool recorder_keep_graph(struct recorder *recorder, struct arena *arena);

void recorder_free(struct recorder *recorder);

#endif
