/* The instructions that led up to a backtrace. Stacks only count instructions, so a little of the trace
 * before each backtrace is decoded again. */
#ifndef SCHEDULER_LAST_INSNS_H
#define SCHEDULER_LAST_INSNS_H

#include "core/job/view.h"
#include "core/order/log.h"

struct last_insns;

/* NULL when memory runs out. */
struct last_insns *last_insns_create(const struct view *view);
void last_insns_free(struct last_insns *last);

/* For a LOG_LAST_INSNS entry. One thread may call it at a time. */
void last_insns_emit(struct last_insns *last, struct job *job, const struct log_entry *entry,
                     const struct td_full_context *context);

#endif
