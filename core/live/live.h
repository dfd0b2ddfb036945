/* Live input: a pipe-mode perf.data that is given out while it still arrives.
 *
 * One scan takes in the pipe's bytes, as it would a file's, and what it has found and is still needed is the
 * *backlog*. Whenever the pipe pauses or a few megabytes have come, a copy of the backlog is made: a
 * *portion*. That is an ordinary recording, so the code that serves files reads its header, joins its
 * streams, cuts them and decodes them. All that this folder adds is where each portion starts and stops.
 *
 * | step | file      | job                                                                          |
 * |------|-----------|------------------------------------------------------------------------------|
 * | 1    | intake.c  | Reads and scans the pipe, until there is enough for a portion                |
 * | 2    | portion.c | Copies the backlog                                                           |
 * | 3    | settled.c | Finds how much of each stream no later record can change                     |
 * | 4    | horizon.c | Ends the portion at the first buffer that is worth waiting for               |
 * | 5    | waiting.c | After it is given out, bounds the AUX records that no buffer comes for       |
 * | 6    | trim.c    | Drops from the backlog what no later portion will use                        | */
#ifndef CORE_LIVE_LIVE_H
#define CORE_LIVE_LIVE_H

#include "core/items/header.h"
#include "core/job/view.h"

/* Takes over the pipe, and the recording that holds its first bytes, which it zeroes. NULL when memory runs
 * out; then it takes only the pipe. */
struct live *live_create(struct recording *recording, int pipe);
void live_free(struct live *live);

/* Waits for input, and fills in `portion` as a container would. It is the last unless perf.is_growing. */
void live_read_portion(struct live *live, struct recording *portion);
void live_free_portion(struct live *live, struct recording *portion, struct header *header);

/* Whether a portion that has been opened is to be thrown away for a longer one. It is if its newest offsets
 * disagree and only later records can show which is damaged, but for no longer than LONG_PATIENCE, or
 * UNTIMED_PATIENCE if a buffer or an AUX record does not follow on from the one before. */
bool live_defers_portion(struct live *live, const struct recording *portion);

/* Whether the selection can be given without knowing all of the recording. */
bool live_can_give(const struct selection *selection);

/* Makes the next portion hold all that is left. */
void live_wait_for_end(struct live *live);

/* Narrows the portion and the view to what is to be given out now. */
enum td_status live_plan_portion(struct live *live, struct recording *portion, struct selection *selection,
                                 struct view *view, struct td_error *error);

/* After it has been, unless it is the last. */
void live_finish_portion(struct live *live, const struct recording *portion);

/* Whether any portion has been planned. */
bool live_has_begun(const struct live *live);

#endif
