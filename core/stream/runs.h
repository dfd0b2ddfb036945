/* Cuts a stream into runs at its borders. The driver's padding becomes runs of its own, so that no decoder
 * takes it for the rest of a cut packet, or for trace that lacks a sync point. */
#ifndef CORE_STREAM_RUNS_H
#define CORE_STREAM_RUNS_H

#include "core/stream/joiner.h"

/* Also puts the stream's marks in order. */
void make_runs(struct joiner *joiner);

/* The order of a stream's marks. */
int compare_marks(const void *left, const void *right);

#endif
