/* A tape holds the items that one source gave in one piece, until their turn comes in time order.
 *
 * Items that share a context form a span, which is the unit of merging. Most items of flow have fields that
 * last in the decoder's graph, so their entry is only a pointer. Any other item is copied. */
#ifndef ORDER_TAPE_H
#define ORDER_TAPE_H

#include "core/job/job.h"
#include "core/order/tape_memory.h"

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
    union {
        const struct crossing *crossing;
        const struct lasting_fields *fields; /* in the graph or among the tape's copies; its values follow */
    };
    uint32_t distance; /* from its span's offset */
    uint32_t count;    /* of the instructions after a crossing, or one of the two values above */
};

/* Memory of a decoder's graph, which is freed when the decoder and all tapes have let go of it. */
struct graph_memory {
    atomic_size_t users;
    struct arena arena; /* empty until the decoder lets go */
};

/* Tapes that are done with. To use them again spares the kernel from handing out fresh pages for each. */
struct tape_pool {
    os_mutex mutex;
    struct tape *spares[8];
    size_t count;
    struct chunk_pool chunks;
};

struct tape {
    struct tape_pool *pool;
    ARRAY(struct span) spans;
    ARRAY(struct tape_entry) entries;
    struct tape_memory copies;
    ARRAY(struct graph_memory *) graphs;
    const struct stream *stream;
    const struct run *run;
    uint64_t piece_end;
    uint64_t last_page; /* the number of the latest that uses it */
    size_t users;       /* only the merging thread counts them */
};

static inline size_t tape_size(const struct tape *tape)
{
    return sizeof *tape + tape->spans.count * sizeof(struct span) +
           tape->entries.count * sizeof(struct tape_entry) + tape->copies.size;
}

/* Whether its key comes from a timestamp, be it its own or the next. */
static inline bool span_has_time(const struct span *span)
{
    return span->timing == TIMED || span->timing == TIMED_BY_NEXT;
}

/* Whether they differ only in time. */
static inline bool has_same_thread(const struct td_full_context *a, const struct td_full_context *b)
{
    return !memcmp(a, b, offsetof(struct td_context, time)) && a->comm == b->comm;
}

static inline uint32_t span_begin(const struct tape *tape, const struct span *span)
{
    return span == tape->spans.items ? 0 : span[-1].end;
}

/* For an entry that is no crossing. */
static ALWAYS_INLINE struct td_item tape_item(const struct span *span, const struct tape_entry *entry)
{
    const struct lasting_fields *fields = entry->fields;
    return (struct td_item){fields->kind,    &span->context.context,         lasting_values(fields),
                            fields->present, span->offset + entry->distance, fields->bytes,
                            fields->size};
}

/* For when other tapes take their turns before this one goes on: the processor cannot foresee so many. */
static ALWAYS_INLINE void tape_prefetch(const void *memory, size_t size)
{
    enum { CACHE_LINE = 64 };
    for (size_t at = 0; at < size; at += CACHE_LINE)
        __builtin_prefetch((const char *)memory + at);
}

/* An empty tape with one user, or NULL when memory runs out. */
struct tape *tape_create(struct tape_pool *pool);
void tape_pool_free(struct tape_pool *pool);

/* Gives back most of any room that a finished tape has not used. */
void tape_trim(struct tape *tape);

/* Each takes NULL too. */
void graph_memory_release(struct graph_memory *memory);
void tape_release(struct tape *tape);

/* Gives the spans that await a time, at the tape's end, their key. */
void tape_settle_times(struct tape *tape, enum span_timing timing, uint64_t key);

/* Entries of a tape that are items. The first lies in `span`, or starts the span after it. */
struct tape_range {
    struct tape *tape;
    const struct span *span;
    uint32_t begin, end;
};

/* Adds them to the job's batch, which must be flushed before the tape is released. */
void tape_replay(struct job *job, const struct tape_range *range);

#endif
