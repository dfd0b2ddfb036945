/* How much of a run's flow was followed through assumed code: a kernel as it was linked, not as it ran. */
#ifndef FRONTENDS_ASSUMED_H
#define FRONTENDS_ASSUMED_H

#include "base/line.h"

#include <tracedump/tracedump.h>

struct assumed_share {
    uint64_t assumed, all;
};

/* Zero it to start. Each level that was selected counts the same flow in its own way. */
struct assumed_flow {
    struct assumed_share insns, samples, ranges, branches, elements;
};

void assumed_add(struct assumed_flow *flow, const struct td_batch *batch);
void assumed_merge(struct assumed_flow *into, const struct assumed_flow *from);

/* The share by the finest level that has any, and what that counts. NULL if nothing was assumed. */
const char *assumed_unit(const struct assumed_flow *flow, struct assumed_share *share);

/* Says how much and why. It adds nothing if nothing was assumed. */
void assumed_describe(const struct assumed_flow *flow, struct line *line);

#endif
