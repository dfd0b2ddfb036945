/* Follows the IT state of T32 code (see core/execution/t32.h), to tell which instructions are conditional.
 *
 * OpenCSD does so only from 1.6.1 on, only for ETMv4, and not across exceptions. Here the state is carried
 * from each range to the next. No branch may lead into an IT block, but an exception can return into one and
 * tracing can start in one. The trace does not tell the state then, so it is read from the code just before.
 */
#ifndef ETM_IT_BLOCKS_H
#define ETM_IT_BLOCKS_H

#include "backends/etm/opencsd/library.h"
#include "core/execution/tracker.h"

/* Zero it to start. */
struct it_follower {
    uint64_t next;     /* the address after the latest T32 range */
    uint8_t state;     /* there */
    bool has_branched; /* what runs next is the target of a branch, or an exception's handler */
};

/* Sets whether a T32 range ends in a conditional instruction. Returns the IT state at the start of any range.
 */
uint8_t it_take_range(struct it_follower *it, const struct tracker *tracker, ocsd_generic_trace_elem *range);

void it_take_other(struct it_follower *it, ocsd_gen_trc_elem_t type);

#endif
