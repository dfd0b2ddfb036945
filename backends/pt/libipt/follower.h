/* Takes a segment's decisions in turn: moves the tracker on to each, lists the packets up to it, hands it to
 * the walk and shows its event. Without code the walk is off, so events and times need no binary. */
#ifndef PT_FOLLOWER_H
#define PT_FOLLOWER_H

#include "backends/pt/libipt/follower_state.h"

void follow_segment(struct follower *follower, const struct segment *segment);

/* The tracker's find_next_ticks. */
uint64_t follower_next_ticks(void *context);

#endif
