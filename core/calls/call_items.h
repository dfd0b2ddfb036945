/* The log's events as items of the `call` and `backtrace` levels. */
#ifndef CALLS_CALL_ITEMS_H
#define CALLS_CALL_ITEMS_H

#include "core/order/log.h"

/* Emits a row of LOG_ENTER and LOG_LEAVE entries, up to the first of another type, and returns that one.
 * The page must last until the job's batch is flushed. */
const struct log_entry *emit_calls(struct job *job, const struct page *page, const struct log_entry *entry,
                                   const struct log_entry *end);

/* For LOG_BACKTRACE, LOG_FRAME and LOG_REMARK. */
void emit_backtrace_part(struct job *job, const struct page *page, const struct log_entry *entry);

/* Sets a kind's td_place_field and td_source_field runs. */
void item_set_location(const struct job *job, struct td_item *item, unsigned first_field, unsigned file_field,
                       const struct location *at);

#endif
