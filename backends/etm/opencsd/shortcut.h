/* Most of the library's time goes on walking the same instructions again. Where an ETMv4 or ETE unit neither
 * speculates nor keeps a return stack, an atom's element depends only on the current address, so atoms over
 * known blocks are answered from the graph, and whole packets of them from the memo of paths. Before any
 * other packet the library is brought up to date with a made-up address packet. Its history of addresses is
 * then off, so it gets each one in full. */
#ifndef ETM_SHORTCUT_H
#define ETM_SHORTCUT_H

#include "backends/etm/opencsd/source.h"

struct shortcut {
    bool is_allowed;
    bool recalls_paths; /* nothing is wanted of each single atom */
    bool in_a64;
    bool library_holds_elements; /* which only an atom that it sees will let out */
    bool library_is_behind;
    bool in_atoms, is_muted; /* what the library is being fed */
    bool knows_address;
    uint64_t address;
    uint64_t waypoint; /* the instruction that took the last atom answered here */
    ocsd_generic_trace_elem range;
};

struct shortcut shortcut_for(const struct follower *follower);

/* Takes a packet in place of follower_feed. */
void shortcut_feed(struct follower *follower, const ocsd_etmv4_i_pkt *fields, const struct packet *packet);

/* Takes each element that the library gives and that is found sound. */
void shortcut_learn(struct follower *follower, const ocsd_generic_trace_elem *element);

#endif
