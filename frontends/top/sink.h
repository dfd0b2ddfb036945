/* The sink of --top: it counts items into rows.
 *
 * Each worker counts into a small table of its own, whose keys hold the reader's pointers to texts. When that
 * is full, and at the end, the texts become labels and the rows move into the shared table. So the rows are
 * in memory once, however many threads there are. */
#ifndef TOP_SINK_H
#define TOP_SINK_H

#include "base/os.h"
#include "top/keys.h"
#include "top/labels.h"
#include "top/meter.h"
#include "top/rows.h"

/* What some recordings add up to. */
struct counted {
    struct totals totals;
    struct rows rows;
    uint64_t highest_weight; /* of one sample */
};

struct top_sink {
    const struct keys *keys;
    struct labels labels;
    bool by_name; /* labels leave out what differs from one build to the next */
    bool is_sampled, is_exhausted;
    os_mutex mutex;

    /* For the recording in hand. */
    struct counted *into;
    const uint64_t *weights; /* of one sample, for each stream; NULL if all count for 1 */
};

void top_sink_fill(struct top_sink *top_sink, struct td_sink *sink);

/* Restates the counts in a smaller unit. False when memory runs out. */
bool counted_scale(struct counted *counted, uint64_t factor);

#endif
