/* Where threads may have run unseen. While one CPU's trace is lost or left out, a thread that has stopped on
 * another can run there, and come back to the very same instruction with other callers. The switch records
 * say which threads did. Without those, any thread that was not running elsewhere may have. */
#ifndef CALLS_BLIND_SPOTS_H
#define CALLS_BLIND_SPOTS_H

#include "core/job/view.h"
#include "core/places/threads.h"

struct blind_spot {
    int32_t cpu;
    uint64_t checked_until; /* the switch records have been read up to this time */
    uint64_t latest_end;    /* as the AUX records bound it, or NO_TIME */
    size_t bookmark;
};

typedef void unseen_thread_visitor(void *context, int32_t tid);

struct blind_spots {
    const struct threads *switches; /* NULL if the records cannot be matched with the trace */
    unseen_thread_visitor *visit;
    void *context;
    ARRAY(struct blind_spot) open;
    uint64_t closed_count; /* of those that the records could not explain */
    bool is_endless;       /* a slice leaves out trace, and the records cannot explain that */
};

/* Each is false when memory runs out. `visit` gets each thread that the records put in a blind spot. */
bool blind_spots_init(struct blind_spots *spots, const struct view *view, unseen_thread_visitor *visit,
                      void *context);
bool blind_spots_open(struct blind_spots *spots, struct blind_spot spot);

/* The CPU's trace goes on. */
void blind_spots_close(struct blind_spots *spots, int32_t cpu, uint64_t now);

/* Visits the threads that have run unseen by now. Returns whether any other may have too, since the count of
 * closed spots was `closed_count`. */
bool blind_spots_check(struct blind_spots *spots, uint64_t now, uint64_t closed_count);

#endif
