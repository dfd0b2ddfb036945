/* The time and the thread at the decoder's position, kept in the job's context.
 *
 * A switch record is written in the kernel, some way from the instruction at which the trace changes hands.
 * So time alone only makes a switch due, and the decoder says when the trace has reached it. */
#ifndef PT_TIMELINE_H
#define PT_TIMELINE_H

#include "backends/pt/setup.h"
#include "core/flow/flow.h"

#define NO_TSC UINT64_MAX

/* What all the threads that ever ran on a stream's CPU share. It is kept from piece to piece. */
struct tenants {
    const struct stream *stream;
    int32_t pid, tid;
    bool are_mixed;
};

struct timeline {
    struct job *job;
    struct flow *flow;
    struct tenants *tenants;
    const struct pt_setup *setup;
    const struct stream *stream;
    uint64_t reference; /* a whole counter value from near the segment */
    uint64_t tsc;       /* as the trace has it, or NO_TSC */
    struct moment moment;
    uint64_t horizon;     /* no time in this segment is later */
    uint64_t switch_time; /* when the thread is next due to change, or NO_TIME */
};

/* Starts the segment at `offset`, given its own counter value and that of the next. */
void timeline_begin_segment(struct timeline *timeline, uint64_t offset, uint64_t tsc, uint64_t next_tsc);

void timeline_set_tsc(struct timeline *timeline, uint64_t tsc);

static inline bool timeline_switch_is_due(const struct timeline *timeline)
{
    return timeline->moment.time >= timeline->switch_time && timeline->moment.time != NO_TIME;
}

/* Makes a switch that is due. `runs` says that the trace shows code running here. */
void timeline_switch(struct timeline *timeline, uint64_t offset, bool runs);

static inline bool is_kernel_address(uint64_t address)
{
    return address >> 63;
}

#endif
