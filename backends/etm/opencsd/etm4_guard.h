/* Keeps from OpenCSD's ETMv4 element decoder the packets that would crash it, exhaust memory or mislead it.
 * Every packet has been through a packet decoder of its own by then, so it can simply be held back. */
#ifndef ETM_ETM4_GUARD_H
#define ETM_ETM4_GUARD_H

#include "backends/etm/opencsd/etm4_state.h"

/* False if the packet must be held back. Any error has then been reported. */
bool etm4_guard_passes(struct source *source, const ocsd_etmv4_i_pkt *fields, const struct packet *packet);

#endif
