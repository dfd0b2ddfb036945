/* Emits a row of items with the job's state held in registers, for a decoder's innermost loop. It serves
 * only while emit() would have nothing else to do. No other call on the job may come between opening an
 * emitter and closing it. */
#ifndef CORE_JOB_EMITTER_H
#define CORE_JOB_EMITTER_H

#include "core/job/job.h"

struct emitter {
    struct td_item *next, *end;
    union td_value *values;
    const struct td_context *context;
    uint64_t offset_limit;
};

/* For items from `offset` on, and below `limit`. */
static ALWAYS_INLINE struct emitter emitter_open(struct job *job, uint64_t offset, uint64_t limit)
{
    uint64_t passed = offset - job->open_begin;
    uint64_t room =
        passed < job->open_size && offset < limit ? min_u64(job->open_size - passed, limit - offset) : 0;
    return (struct emitter){job->items + job->count, job->items + BATCH_ITEMS, job->next_value,
                            &job->published->context, offset + room};
}

static ALWAYS_INLINE bool emitter_has_room(const struct emitter *emitter, uint64_t offset)
{
    return offset < emitter->offset_limit && emitter->next < emitter->end;
}

/* Adds a packet, with room for `value_count` values, which is no less than its kind has. */
static ALWAYS_INLINE union td_value *emitter_add(struct emitter *emitter, const struct td_kind *kind,
                                                 uint64_t present, uint64_t offset, const uint8_t *bytes,
                                                 size_t size, unsigned value_count)
{
    union td_value *values = emitter->values;
    *emitter->next++ = (struct td_item){kind, emitter->context, values, present, offset, bytes, size};
    emitter->values += value_count;
    return values;
}

static ALWAYS_INLINE void emitter_close(const struct emitter *emitter, struct job *job)
{
    job->count = (size_t)(emitter->next - job->items);
    job->next_value = emitter->values;
}

#endif
