/* The selected trace in time order, as pages that any thread can turn into items.
 *
 * There are three sorts of work, and a thread that asks for a page does whichever is due: it decodes a piece
 * into tapes (lanes.h), merges tapes into the log (merge.h), or takes a finished page. Only merging is
 * serial. Each stream holds a few tapes, so memory grows with the number of streams and not with their
 * length. */
#ifndef SCHEDULER_TIME_ORDER_H
#define SCHEDULER_TIME_ORDER_H

#include "core/job/view.h"
#include "core/order/log.h"

struct time_order;

/* Takes in the last `window` bytes of each stream, or more. NULL when memory runs out. */
struct time_order *time_order_create(const struct view *view, unsigned threads, uint64_t window);
void time_order_free(struct time_order *order);

/* The next page, or NULL at the end or after failing the job. Either way `number` counts the calls before.
 * Any thread may call it. */
struct page *time_order_next(struct time_order *order, struct job *job, uint64_t *number);

/* Emits a page's items, flushes them, and gives the page back. */
void time_order_emit(struct time_order *order, struct job *job, struct page *page);

/* Does both with every page, on this thread alone. `order` may be NULL. */
void time_order_emit_all(struct time_order *order, struct job *job);

/* After the last page: whether the window left any trace out. */
bool time_order_is_partial(const struct time_order *order);

/* The window that backtraces need. It decodes the end of the trace to find out. */
uint64_t time_order_window_for_backtraces(const struct view *view);

#endif
