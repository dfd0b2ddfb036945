/* What a segment's packets tell, one thing at a time and in the order of the trace. No code is needed to
 * work these out; libipt/follower.h takes them through the code. */
#ifndef PT_DECISION_H
#define PT_DECISION_H

#include "backends/pt/event_kinds.h"
#include "backends/pt/packet.h"
#include "core/execution/tracker.h"

enum decision_type {
    DECISION_OUTCOMES, /* values[0] has those of one TNT, and values[1] says whether it was full */
    DECISION_TARGET,   /* `ip` is where a branch went */
    DECISION_EVENT,
    DECISION_TSC,
    DECISION_END,      /* of the segment's sound packets */
    DECISION_DISORDER, /* ends the segment too; values[0] is libipt's error */
};

struct decision {
    enum decision_type type;
    enum pt_event_kind event;
    size_t position;    /* of its packet in the segment */
    uint64_t tsc;       /* or NO_TSC */
    uint64_t cycles;    /* since the decision before */
    uint64_t ip;        /* or NO_ADDRESS */
    uint64_t values[3]; /* an event's own fields */
    unsigned absent;    /* a bit for each of those that it lacks */
};

static inline bool decision_is_last(const struct decision *decision)
{
    return decision->type >= DECISION_END;
}

#endif
