/* Sync points. A PSB packet resets all of a decoder's state, so the trace from one to the next, a segment,
 * decodes by itself. They are found by their bytes alone, which makes the segments the same wherever
 * decoding starts. */
#ifndef PT_SYNC_H
#define PT_SYNC_H

#include "backends/pt/packet.h"
#include "core/model/backend.h"

/* The first PSB that starts below `starts`, or else `starts`. The bytes must go on for MAX_PACKET_SIZE + 2
 * past that, or to the end of their run. */
size_t pt_search_psb(const uint8_t *bytes, size_t starts, size_t size);

/* The first PSB of a run that starts in from..limit-1, or else `limit`, which is at most the run's end. */
uint64_t pt_find_psb(struct stream_reader *reader, const struct stream *stream, const struct run *run,
                     uint64_t from, uint64_t limit);

bool pt_find_cut(const struct cut_search *search, struct cut *cut);

#endif
