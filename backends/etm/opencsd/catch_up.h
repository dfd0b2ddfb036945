/* Bringing a source to the state that a serial decode has at some frame, with as little work as is safe.
 *
 * OpenCSD's state cannot be saved or set, so the only way there is to decode earlier trace again, with the
 * items discarded. That can always go on from where this thread left the source, which keeps the work linear.
 * Mostly a later start will do: the latest sync point from which the source states again all that lasts.
 * To find it, the segments before the frame are summarised, newest first, by a second decoder that only
 * splits packets and stops as soon as it has seen enough. */
#ifndef ETM_CATCH_UP_H
#define ETM_CATCH_UP_H

#include "backends/etm/opencsd/feeder.h"
#include "backends/etm/opencsd/scout.h"

/* How far a thread has read a source. */
struct bookmark {
    const struct run *run; /* NULL if nowhere */
    struct frame_position place;
};

/* A source's decoder, as a thread keeps it from piece to piece. Zero it to start. */
struct kept_source {
    struct source *source;
    struct source *summariser; /* the second decoder; made on first use */
    struct scout scout;
    struct bookmark bookmark;
    uint64_t restart_offset, next_check; /* see catch_up */
};

void kept_source_free(struct kept_source *kept);

/* Starts a source that has no bytes before `offset`. */
void kept_source_start(struct kept_source *kept, uint64_t offset);

/* `from` is where the source stands, or NULL to start it afresh at state->since. It ends at state->place. */
void catch_up(struct kept_source *kept, const struct sync_lookup *lookup, const struct frame_position *from,
              const struct sink_state *state);

/* Whether its timestamps show that a source has nothing in begin..end that lies in the selected times. */
bool lies_outside_times(struct kept_source *kept, const struct sync_lookup *lookup, uint64_t begin,
                        uint64_t end);

#endif
