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

/* Emits a page's items, and flushes them. It can be done again until the page is given back. */
void time_order_emit(struct time_order *order, struct job *job, const struct page *page);
void time_order_give_back(struct time_order *order, struct page *page);

/* After the last page: whether the window left any trace out. */
bool time_order_is_partial(const struct time_order *order);

/* A window that proves too small is followed by one that is this many times as large. */
enum { WINDOW_GROWTH = 8 };

/* `wanted`, or UINT64_MAX if that is so much of the trace that a failed try would waste much work. */
uint64_t time_order_window_to_try(const struct view *view, uint64_t wanted);

/* The window that backtraces need. It decodes the end of the trace to find out. */
uint64_t time_order_window_for_backtraces(const struct view *view);

#endif
