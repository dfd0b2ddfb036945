/* One thread's side of the decoding: where a backend reads trace and emits items.
 *
 * emit() is the hot path, and costs one comparison when nothing else is due. Buffer headings, raw lines,
 * the container's gaps, the edges of the piece and full batches all sit behind that comparison. Slices are
 * applied to whole batches afterwards, so a backend need only keep `context` true. */
#ifndef CORE_JOB_JOB_H
#define CORE_JOB_JOB_H

#include "core/job/selection.h"
#include "core/model/backend.h"

enum { BATCH_ITEMS = 256 };

/* Which of the items that a backend emits in a piece are kept. */
enum item_choice {
    ITEMS_BY_OFFSET, /* those that lie in the piece; every piece starts so */
    ITEMS_ALL,       /* whatever piece their offsets lie in */
    ITEMS_NONE,      /* earlier trace is being decoded again, only for the state that it leaves */
};

struct job {
    /* For backends. */
    const struct recording *recording;
    const struct selection *selection;
    uint32_t levels; /* to decode */
    union {          /* the stream's at the start of a piece; change it, then job_update_context */
        struct td_context context;
        struct td_full_context full_context;
    };
    const void *context_owner; /* the tracker whose context that is, if it has not changed since; or NULL */
    struct places *places;     /* NULL for a plain packet dump */
    void *backend_decoder;     /* kept from piece to piece */
    void *backend_shared;      /* from the backend's create_shared */
    struct scopes *scopes;     /* NULL unless stacks are followed */
    const bool *skipped_ids;   /* NULL, or for each trace ID whether nothing is wanted of it in this piece */
    uint64_t first_identity;
    enum item_choice item_choice;
    bool stopped; /* nothing more is wanted: return soon */
    uint64_t problems_so_far;

    /* The rest is the core's. */
    uint64_t open_begin, open_size; /* offsets that need no attention */
    size_t count, problem_count;
    const struct td_full_context *published;
    union td_value *next_value;
    struct arena scratch;
    struct stream_reader trace;
    struct input_window records;
    struct job_private *core;
    struct td_item items[BATCH_ITEMS];
    struct td_full_context contexts[BATCH_ITEMS + 1];
    union td_value values[BATCH_ITEMS * TD_MAX_FIELDS];
};

struct td_item *emit_with_attention(struct job *job, const struct td_kind *kind, uint64_t offset);

static ALWAYS_INLINE struct td_item *job_append(struct job *job, const struct td_kind *kind, uint64_t offset)
{
    struct td_item *item = &job->items[job->count++];
    *item = (struct td_item){kind, &job->published->context, job->next_value, 0, offset, NULL, 0};
    job->next_value += kind->field_count;
    return item;
}

/* Adds an item with no field set, for the caller to fill before its next call on the job. Never NULL. */
static ALWAYS_INLINE struct td_item *emit(struct job *job, const struct td_kind *kind, uint64_t offset)
{
    if (UNLIKELY(offset - job->open_begin >= job->open_size || job->count == BATCH_ITEMS))
        return emit_with_attention(job, kind, offset);
    return job_append(job, kind, offset);
}

/* What lies just ahead of the values of an item that has an identity. All of it lasts as long as the graph.
 */
struct lasting_fields {
    const struct td_kind *kind;
    uint64_t present;
    const uint8_t *bytes;
    size_t size;
    union td_value identity;
};

static inline union td_value *lasting_values(const struct lasting_fields *fields)
{
    return (union td_value *)(fields + 1);
}

static inline const struct lasting_fields *lasting_fields_of(const struct td_item *item)
{
    return (const struct lasting_fields *)item->values - 1;
}

/* An item whose kind has TD_KIND_IDENTITY needs this before its fields are set, unless it gets other values.
 */
static inline struct td_item *without_identity(struct job *job, struct td_item *item)
{
    job->next_value += item->values + item->kind->field_count == job->next_value;
    item->values++->number = 0;
    return item;
}

/* Gives later items this context, in whichever buffer the job is at. Returns their copy of it. */
static ALWAYS_INLINE struct td_full_context *job_set_context(struct job *job,
                                                             const struct td_full_context *context)
{
    uint64_t buffer_start = job->context.buffer_start;
    struct td_full_context *published = &job->contexts[job->count];
    *published = *context;
    job->full_context = *context;
    published->context.buffer_start = job->context.buffer_start = buffer_start;
    job->published = published;
    job->context_owner = NULL;
    return published;
}

static inline void job_update_context(struct job *job)
{
    job->contexts[job->count] = job->full_context;
    job->published = &job->contexts[job->count];
    job->context_owner = NULL;
}

/* Gives the item last emitted a context that it shares with no other, for the caller to change. NULL if the
 * item lies outside the piece, and so is dropped. */
static inline struct td_full_context *job_own_context(struct job *job, struct td_item *item)
{
    if (!job->count || item != &job->items[job->count - 1])
        return NULL;
    struct td_full_context *own = &job->contexts[job->count - 1];
    if (job->published == own) {
        own[1] = *own;
        job->published = own + 1;
    }
    *own = *td_context_full(item->context);
    item->context = &own->context;
    return own;
}

static inline void job_choose_items(struct job *job, enum item_choice choice)
{
    job->item_choice = choice;
    job->open_size = 0;
}

/* Says how far the trace has got, before an item whose own offset is earlier. */
void job_reach(struct job *job, uint64_t offset);

/* Adds an item with a context of its own, wherever the piece is. Later items share that context until the
 * job's is next set. */
struct td_item *emit_aside(struct job *job, const struct td_kind *kind, uint64_t offset,
                           const struct td_full_context *context);

/* The offset up to which the piece keeps items, from this one on; 0 if it drops an item here. */
uint64_t job_keeps_until(const struct job *job, uint64_t offset);

/* Whether the selection's conditions keep what is made from a sampled record, which need not be emitted. */
bool job_takes_record(struct job *job, const struct td_item *record);

/* Whether they keep flow that is about to be summed. */
bool job_takes_context(struct job *job, const struct td_context *context);

/* Hands the batch to the sink. Call it before changing memory that emitted items point to. */
void job_flush(struct job *job);

/* Flushes, and offers the memory of a graph that is about to be freed to a receiver that keeps items. */
void job_give_up_graph(struct job *job, struct arena *memory);

/* stream_read for the piece's stream, flushing first if need be. NULL stops the job. */
const uint8_t *job_read(struct job *job, uint64_t offset, size_t size);

/* Stops every thread. */
void job_fail(struct job *job, enum td_status status, const char *message);

/* Each lasts as long as the item last emitted, so call it after emit(). NULL stops the job. */
void *job_allocate(struct job *job, size_t size);
const uint8_t *job_copy_bytes(struct job *job, const void *data, size_t size);
const struct td_text *job_copy_text(struct job *job, const void *data, size_t size);
const struct td_text *job_format_text(struct job *job, const char *format, ...) PRINTF_LIKE(2);

/* `message` says what went wrong in words that are the same each time; the caller may add TD_ERROR_DETAIL,
 * an address or the bytes. `advice` may be NULL. Both are copied. */
struct td_item *emit_error(struct job *job, uint64_t offset, enum td_cause cause, const char *message,
                           const char *advice);

/* `size` is 0 if unknown. */
void emit_gap(struct job *job, uint64_t offset, enum td_gap cause, uint64_t size);

/* Reports `size` bytes that come before any sync point: a gap, or an error if they are the whole stream. */
void emit_unsynced(struct job *job, uint64_t offset, uint64_t size);

#endif
