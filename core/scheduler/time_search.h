/* Finding a span of time in a long stream without decoding all of it. */
#ifndef CORE_SCHEDULER_TIME_SEARCH_H
#define CORE_SCHEDULER_TIME_SEARCH_H

#include "core/scheduler/cuts.h"

/* Moves `begin` and `end` inwards, past what surely lies outside the selected times. */
void narrow_to_times(struct cutter *cutter, const struct stream *stream, uint64_t *begin, uint64_t *end);

#endif
