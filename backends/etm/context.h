/* The context of items that come from no decoder, such as frames and gaps. */
#ifndef ETM_CONTEXT_H
#define ETM_CONTEXT_H

#include "core/job/job.h"

/* Makes later items come from `source`. */
static inline void show_context(struct job *job, const struct td_context *source)
{
    job_set_context(job, &(struct td_full_context){.context = *source});
}

#endif
