/* Call stacks, from flow in time order. This is the way in to the folder.
 *
 * Each thread has a stack, which follows it from CPU to CPU. The idle thread, a guest and flow whose thread
 * is unknown have one for each source. A stack is given up where trace is lost on its source, and where its
 * thread may have run unseen. The events go to the log, and call_items.h turns them into items. */
#ifndef CALLS_CALLS_H
#define CALLS_CALLS_H

#include "core/calls/first_callers.h"
#include "core/job/view.h"
#include "core/order/log.h"

struct calls;

/* NULL when memory runs out. Later, that shows in the log. `first_callers` may be NULL. If it is not
 * complete, this pass only fills it in, and logs no calls. */
struct calls *calls_create(const struct view *view, struct log *log, struct first_callers *first_callers);
void calls_free(struct calls *calls);

/* Takes the next entries in time order, which end with a span, and moves the run past them. Their items go to
 * the log among the events.
 *
 * Where ETM resumes and stops again without a timestamp, its instructions carry the time at which the source
 * last ran. If the thread's stack does not lead to them, they are early. With `may_wait` they are then not
 * taken, and the caller should offer them again at the source's next time. */
void calls_take_spans(struct calls *calls, struct tape_range *range, bool may_wait);

/* After the last span: leaves the open frames, and gives the last backtraces. */
void calls_finish(struct calls *calls);

/* After the last span: whether reading earlier trace would add nothing to those backtraces. */
bool calls_are_complete(const struct calls *calls);

#endif
