/* Runs tasks on several threads, with the sink inside each, and writes their output in file order.
 *
 * The oldest unfinished task writes as it goes. The others park their output in chunks, and wait when too
 * many are parked, so memory is bounded whatever a task prints. */
#ifndef CORE_SCHEDULER_THREADS_H
#define CORE_SCHEDULER_THREADS_H

#include "core/job/view.h"

enum td_status threads_execute(const struct view *view, const struct td_sink *sink, unsigned threads,
                               struct td_error *error);

/* Frees the list that a resumption is left with. */
struct output_chunk;
void output_chunks_free(struct output_chunk *chunk);

#endif
