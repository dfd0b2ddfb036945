/* The timestamps that the library has been given, and holds back behind speculative elements. They lie ahead
 * of the flow that is being shown, but behind the latest packet, where a scout does not look. */
#ifndef ETM_HELD_TIMES_H
#define ETM_HELD_TIMES_H

#include "core/execution/tracker.h"

enum { HELD_TRACE_ON = 0 }; /* marks where such a packet lies among them */

/* Only the oldest are kept. */
struct held_times {
    uint64_t items[16];
    size_t count;
};

static inline void held_times_add(struct held_times *held, uint64_t item)
{
    if (held->count < COUNT_OF(held->items))
        held->items[held->count++] = item;
}

static inline void held_times_drop(struct held_times *held, size_t count)
{
    held->count -= count;
    memmove(held->items, held->items + count, held->count * sizeof *held->items);
}

/* What lies before it goes too, since the library may have discarded that. */
static inline void held_times_release(struct held_times *held, uint64_t timestamp)
{
    size_t passed = 0;
    for (size_t i = 0; i < held->count && held->items[i] <= timestamp; i++)
        passed = held->items[i] == HELD_TRACE_ON ? passed : i + 1;
    if (passed)
        held_times_drop(held, passed);
}

static inline void held_times_release_trace_on(struct held_times *held)
{
    if (held->count && held->items[0] == HELD_TRACE_ON)
        held_times_drop(held, 1);
}

/* As scout_next_timestamp. False if the answer lies beyond what is held. */
static inline bool held_times_next(const struct held_times *held, bool must_be_own, uint64_t *timestamp)
{
    for (size_t i = 0; i < held->count; i++)
        if (held->items[i] != HELD_TRACE_ON || must_be_own) {
            *timestamp = held->items[i] == HELD_TRACE_ON ? NO_TICKS : held->items[i];
            return true;
        }
    return false;
}

#endif
