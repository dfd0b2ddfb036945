/* Decoding one piece of a stream: its frames, and through the library whatever they carry. */
#ifndef ETM_PIECE_H
#define ETM_PIECE_H

#include "core/job/job.h"

extern const struct td_kind frame_kind;

/* Makes later items come from `source`. */
static inline void show_context(struct job *job, const struct td_context *source)
{
    uint64_t buffer_start = job->context.buffer_start;
    job->context = *source;
    job->context.buffer_start = buffer_start;
    job_update_context(job);
}

void etm_decode(struct job *job, const struct piece *piece);
void etm_free_worker(void *worker);

#endif
