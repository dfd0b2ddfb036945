/* The last items of a stream. How many bytes those take is not known beforehand, so the end of the stream is
 * decoded only to count, four times as much of it each time, until it has more items than are wanted. Then
 * that part is decoded once more, and the items ahead of the wanted ones are passed over. */
#ifndef CORE_SCHEDULER_TAIL_H
#define CORE_SCHEDULER_TAIL_H

#include "core/job/job.h"

/* With no stream, the last of all streams if they are in time order, and otherwise the last perf records. */
void emit_tail(struct job *job, const struct stream *stream);

#endif
