/* The innermost loop of a report. Where flow is only summed, a common packet whose path is in the memo needs
 * nothing but a look-up and an increment, and for call stacks a look-up and a copy. This loop does that
 * straight from the bytes, and leaves to the follower every packet that needs more: a new path, a rare
 * packet, or a time at which the thread or a mapping changes. */
#ifndef PT_COUNTING_H
#define PT_COUNTING_H

#include "backends/pt/libipt/follower_state.h"

/* Moves the follower on as far as it can. True if it stopped within a TNT, whose rest is then in `decision`.
 */
bool count_common_packets(struct follower *follower, struct decision *decision);

#endif
