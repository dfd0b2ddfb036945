/* Hands the bytes in frames to the decoders of their sources. */
#ifndef ETM_DEMUX_H
#define ETM_DEMUX_H

#include "backends/etm/survey.h"

struct demux;

/* Makes `*demux` on first use. `survey` must have reached the piece's start. False stops the job. */
bool demux_begin(struct demux **demux, struct job *job, const struct piece *piece,
                 const struct survey *survey);
void demux_take(struct demux *demux, const struct frame *frame);

/* Whether the piece ends an --offset slice inside a packet. Other sources may write any amount before the
 * rest of that packet comes. */
bool demux_awaits_packet(struct demux *demux);

void demux_end(struct demux *demux);
void demux_free(struct demux *demux);

#endif
