/* Finds the thread at a PSB or overflow that comes while the kernel hands a CPU from one thread to the next.
 *
 * The kernel writes the switch-out record, runs on into __switch_to, where the next thread takes over, and
 * writes the switch-in record under finish_task_switch. At a PSB between the two records, time cannot tell
 * whose code is running. The flow that follows can, so it is tried out, showing nothing, until it comes to
 * one of those functions. That needs no earlier trace, and so any PSB still serves as a cut. */
#ifndef PT_HANDOVER_H
#define PT_HANDOVER_H

#include "backends/pt/libipt/follower_state.h"

/* Whether flow starts after a switch-out record, but in the thread that is leaving. It starts after
 * `overflow`, the decision in hand, or if that is NULL at the PSB of the follower's segment. */
bool handover_lies_ahead(struct follower *follower, const struct decision *overflow);

#endif
