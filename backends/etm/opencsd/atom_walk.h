/* Where flow stands while dispatch.h answers atoms without the library. Each range that the library does give
 * becomes a block of the graph, so that the next atom there can be answered. */
#ifndef ETM_ATOM_WALK_H
#define ETM_ATOM_WALK_H

#include "backends/etm/opencsd/source.h"

struct atom_walk {
    bool is_allowed;
    bool recalls_paths; /* nothing is wanted of each single atom */
    bool in_a64;
    bool library_holds_elements; /* which only an atom that it sees will let out */
    bool library_is_behind;
    bool library_drops_atoms; /* it has lost its place, as in missing code, until another sort of packet */
    bool in_atoms, is_muted;  /* what the library is being fed */
    bool knows_address;
    uint64_t address;
    uint64_t waypoint; /* the instruction that took the last atom answered here */
    ocsd_generic_trace_elem range;
};

struct atom_walk atom_walk_for(const struct source *source, bool recalls_paths);

/* Moves to where the atom of a block's range leads. */
void atom_walk_pass(struct atom_walk *walk, const struct block *block, const ocsd_generic_trace_elem *range);

/* Takes each element that the library gives and that is found sound. */
void atom_walk_take_element(struct atom_walk *walk, const struct source *source, struct moment moment,
                            const ocsd_generic_trace_elem *element);

#endif
