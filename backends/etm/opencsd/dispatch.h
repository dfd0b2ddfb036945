/* Decides whether an ETMv4 packet goes to the library or is answered here.
 *
 * Most of the library's time goes on walking the same instructions again. Where an ETMv4 or ETE unit neither
 * speculates nor keeps a return stack, an atom's element depends only on the current address, so atoms over
 * known blocks are answered from the graph, and whole packets of them from the memo of paths. Before any
 * other packet the library is brought up to date with a made-up address packet. Its history of addresses is
 * then off, so it gets each one in full. */
#ifndef ETM_DISPATCH_H
#define ETM_DISPATCH_H

#include "backends/etm/opencsd/source.h"

/* Takes a packet in place of follower_feed. */
void dispatch_packet(struct follower *follower, const ocsd_etmv4_i_pkt *fields, const struct packet *packet);

#endif
