/* The last items of a stream, found by counting in ever longer stretches from its end. */
#ifndef CORE_RUN_TAIL_H
#define CORE_RUN_TAIL_H

#include "core/job/job.h"

/* With no stream, the last perf records. */
void emit_tail(struct job *job, const struct stream *stream);

#endif
