/* What optimised code says about whether its lines ran.
 *
 * That a line's code ran does not prove that the line did: compilers move instructions above the branch that
 * guards them, and merge equal code of several lines into that of one. Nor does code that never ran prove the
 * opposite, since they also copy code and then fold the copy away. So the evidence for each line is weighed.
 * A line with a count is listed only if it surely ran, and a line without one only if nothing casts doubt on
 * that. The rules here only ever leave a line out; they never turn "ran" into "did not run" or back. */
#ifndef COVERAGE_EVIDENCE_H
#define COVERAGE_EVIDENCE_H

#include "coverage/flow_graph.h"

/* There is one for each line of a map. Zero them to start. */
struct evidence {
    bool surely_ran, may_have_run;
    bool function_may_have_run; /* of the functions that the line declares */
    uint32_t run_copies;        /* of those functions: how many of their scopes ran */
    uint32_t owner;             /* the line that declares the function whose scopes have this line's code */
    uint32_t run_copies_with_code; /* how many of the scopes that ran have some */
};

/* Each is for one optimised unit that ran, and is false when memory runs out. The first weighs its
 * instructions, and the second its marks. */
bool evidence_weigh_code(struct evidence *lines, const struct code_map *map, const struct code_unit *unit,
                         const struct flow_graph *graph);
bool evidence_weigh_marks(struct evidence *lines, const struct code_map *map, const struct code_unit *unit,
                          const struct flow_graph *graph);

/* Draws the conclusions that need all of the units. */
void evidence_finish(struct evidence *lines, const struct code_map *map);

#endif
