/* A tape holds the items that one source gave in one piece, until their turn comes in time order.
 *
 * Items that share a context form a span, which is the unit of merging. Most items of flow have fields that
 * last in the decoder's graph, so their entry is only a pointer. Any other item is copied. */
#ifndef ORDER_TAPE_H
#define ORDER_TAPE_H

#include "core/job/job.h"

#include <stdatomic.h>

/* Where a span's key comes from. */
enum span_timing {
    TIMED,         /* its own timestamp or, in a recording that has none, its AUX record */
    TIMED_BY_NEXT, /* it precedes the first timestamp of its run */
    FOLLOWS,       /* it comes straight after the span before */
    AWAITS_TIME,   /* none yet: a timestamp may come in a later tape */
    NEVER_TIMED,   /* none came, so the key is that of its AUX record if there is one, and otherwise 0 */
};

struct span {
    struct td_full_context context;
    uint64_t key;
    uint64_t offset;                    /* of its first item */
    uint64_t last_offset, last_address; /* of the last instruction, if it ends in a crossing */
    uint32_t end;                       /* the index after its last entry */
    uint8_t timing;
};

enum { ENTRY_IS_COPY = INT32_MAX - 1, ENTRY_IS_LASTING };

struct tape_entry {
    const void *what;  /* a td_item, a lasting_fields or a crossing */
    uint32_t distance; /* from its span's offset */
    uint32_t count;    /* of the instructions after a crossing, or one of the two values above */
};

/* Memory of a decoder's graph, which is freed when the decoder and all tapes have let go of it. */
struct graph_memory {
    atomic_size_t users;
    struct arena arena; /* empty until the decoder lets go */
};

struct tape {
    ARRAY(struct span) spans;
    ARRAY(struct tape_entry) entries;
    struct arena copies;
    size_t copied_size;
    ARRAY(struct graph_memory *) graphs;
    const struct stream *stream;
    const struct run *run;
    uint64_t last_page; /* the number of the latest that uses it */
    size_t users;       /* only the merging thread counts them */
};

static inline size_t tape_size(const struct tape *tape)
{
    return sizeof *tape + tape->spans.count * sizeof(struct span) +
           tape->entries.count * sizeof(struct tape_entry) + tape->copied_size;
}

static inline uint32_t span_begin(const struct tape *tape, const struct span *span)
{
    return span == tape->spans.items ? 0 : span[-1].end;
}

/* Each takes NULL too. */
void graph_memory_release(struct graph_memory *memory);
void tape_release(struct tape *tape);

/* Gives the spans that await a time, at the tape's end, their key. */
void tape_settle_times(struct tape *tape, enum span_timing timing, uint64_t key);

/* Entries of a tape that are items. The first lies in `span`. */
struct item_run {
    struct tape *tape;
    const struct span *span;
    uint32_t begin, end;
};

/* Adds them to the job's batch, which must be flushed before the tape is released. */
void tape_replay(struct job *job, const struct item_run *run);

#endif
