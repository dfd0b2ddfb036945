/* The control flow of one compilation unit, with how often each part of it ran. */
#ifndef COVERAGE_FLOW_GRAPH_H
#define COVERAGE_FLOW_GRAPH_H

#include "coverage/run_counts.h"

struct flow_edge {
    struct flow_node *from, *to; /* both NULL if there is no such edge */
    struct flow_edge *next_in;   /* another edge to the same node */
    uint64_t count;
};

/* Instructions of one row that are entered only at the first and left only after the last. */
struct flow_node {
    uint64_t offset, count;
    const struct code_row *row;
    const struct code_row *first_row; /* the rows from this up to `row`, if any, start where the node does */
    struct flow_edge falls, jumps;
    struct flow_edge *first_in;
    enum td_code_sort end; /* of its last instruction. A jump to a function is a call */
    bool starts_function;  /* then no edge leads to it */
};

/* Zero it to start. */
struct flow_graph {
    ARRAY(struct flow_node) nodes;
};

/* False when memory runs out. */
bool flow_graph_make(struct flow_graph *graph, const struct code_unit *unit, const struct run_counts *run);

/* Whether it ran more often than its edges explain: after a call to it, an indirect jump, an exception or the
 * start of the trace. */
bool flow_node_is_entered_from_outside(const struct flow_node *node);

#endif
