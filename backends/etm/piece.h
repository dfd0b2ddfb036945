/* Decoding one piece of a stream: its frames, and through the library whatever they carry. */
#ifndef ETM_PIECE_H
#define ETM_PIECE_H

#include "core/job/job.h"

extern const struct td_kind frame_kind;

/* Makes later items come from `source`. */
static inline void show_context(struct job *job, const struct td_context *source)
{
    job_set_context(job, &(struct td_full_context){.context = *source});
}

void etm_decode(struct job *job, const struct piece *piece);
void etm_free_worker(void *worker);

#endif
