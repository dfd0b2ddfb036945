/* Hands the bytes in frames to the decoders of their sources.
 *
 * A piece may begin at any frame. Each source is brought up to that frame when the piece first needs it (see
 * catch_up.h), so one that is idle, or that the selection leaves out, costs nothing. */
#ifndef ETM_DEMUX_H
#define ETM_DEMUX_H

#include "backends/etm/sync_index.h"

struct demux;

/* Makes `*demux` on first use. `state` is that at the piece's first frame, and the caller keeps it up to date
 * with the frames that it has handed over. `goes_on` says that this thread's last piece ended there. False
 * stops the job. */
bool demux_begin(struct demux **demux, const struct sync_lookup *lookup, const struct piece *piece,
                 const struct sink_state *state, bool goes_on);
void demux_take(struct demux *demux, const struct frame *frame);

/* At the end of an --offset slice: whether an item that starts inside it is still to come, such as a packet
 * that other sources have interrupted. Sources with none are not decoded any further. */
bool demux_awaits_item(struct demux *demux);

void demux_end(struct demux *demux);

/* Emits the sums, after the last piece. */
void demux_finish(struct demux *demux);
void demux_free(struct demux *demux);

#endif
