/* Batches on demand. Decoders push, so they run on a stack of their own, which pauses at each batch: nothing
 * is copied, and no second thread is needed. */
#ifndef CORE_SCHEDULER_PULL_H
#define CORE_SCHEDULER_PULL_H

#include "core/job/view.h"

struct pull;

/* NULL when memory runs out. */
struct pull *pull_create(const struct view *view);
const struct td_batch *pull_next(struct pull *pull, struct td_error *error);
void pull_destroy(struct pull *pull);

#endif
