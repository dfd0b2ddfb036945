/* What --check counts while the trace is decoded. Each worker has its own counts, and they are merged at the
 * end. */
#ifndef CHECK_COUNTS_H
#define CHECK_COUNTS_H

#include "check/picture.h"
#include "problems.h"

/* How many of some items say where they belong. */
struct attribution {
    uint64_t all, with_thread, with_process, with_binary, with_time;
};

/* What the items of one stream, or of one source in it, add up to. */
struct stream_counts {
    uint64_t packet_count;
    struct attribution packets;    /* without those for padding, syncing and timing */
    struct attribution operations; /* executed instructions, or sampled operations */
    uint64_t source_bytes;         /* in packets, or ahead of a sync point */
    uint64_t sync_points;
    uint64_t first_time, last_time;
    bool timed, has_more_than_padding;
    struct cells cells;
};

/* Keyed by the stream, and by a packet's kind or a binary. */
struct stream_counter {
    struct table_key key;
    const void *what;
    uint64_t count;
};

/* Keyed by the stream, and by source_key. */
struct counted_source {
    struct table_key key;
    struct td_context context;
    struct stream_counts counts;
};

/* Zero it, and set the reader. */
struct check_counts {
    struct td_reader *reader;
    struct table sources, packet_kinds, binaries;
};

/* Each is false when memory runs out. */
bool check_counts_add(struct check_counts *totals, const struct td_batch *batch);
bool check_counts_merge(struct check_counts *into, const struct check_counts *from);

void check_counts_free(struct check_counts *totals);

void attribution_add(struct attribution *into, const struct attribution *from);
void stream_counts_add(struct stream_counts *into, const struct stream_counts *from);

#endif
