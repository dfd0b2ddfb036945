/* Taking up lost flow at a TIP.
 *
 * A CPU may defer a TIP until the TNT in hand is full, or another packet forces both out. Some outcomes ahead
 * of the TIP then belong to the code at its target. With the code in hand the walk knows how many, but after
 * missing code it cannot. So each number is tried against the decisions that follow, and flow is taken up
 * only if the trace leaves just one standing. */
#ifndef PT_DEFERRAL_H
#define PT_DEFERRAL_H

#include "backends/pt/libipt/decisions.h"
#include "backends/pt/libipt/walk.h"

/* `outcomes` are those of the last TNT that are unaccounted for, and `was_full` says whether that packet was.
 * Returns how many ways there are to go on at the TIP, and puts the outcomes left for one of them in `due`.
 */
unsigned count_resumptions(struct walk *walk, struct decisions *decisions, const struct decision *tip,
                           uint64_t outcomes, bool was_full, uint64_t *due);

#endif
