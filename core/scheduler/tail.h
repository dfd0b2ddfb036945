/* The last items of a stream. How many bytes those take is not known beforehand, so the stream is first
 * decoded only to count, in ever larger windows that go back from its end, until it has given more items than
 * are wanted. Then the pieces that had the last of them are decoded once more, to show them. A search that
 * finds little thus decodes the trace about once.
 *
 * In time order each window must reach to the end, so a larger one starts again. There the pages that have
 * the last items are kept instead of being made again, unless they are many. */
#ifndef CORE_SCHEDULER_TAIL_H
#define CORE_SCHEDULER_TAIL_H

#include "core/job/job.h"

/* With no stream, the last of all streams if they are in time order, and otherwise the last perf records. */
void emit_tail(struct job *job, const struct stream *stream);

#endif
