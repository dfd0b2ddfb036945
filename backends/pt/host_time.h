/* Tells the host's timestamps from a guest's.
 *
 * While a guest runs, a TSC packet has the guest's own counter, which is usually far from the host's. A PIP
 * packet says that a guest runs, but only where the kernel is traced, and not whether `perf inject` has since
 * corrected the counter. So a timestamp is judged by whether it lies within the recording, and the PIP
 * packets decide only where the records leave that open. */
#ifndef PT_HOST_TIME_H
#define PT_HOST_TIME_H

#include "core/execution/tracker.h"

/* When a stream's trace can have been written. */
struct host_times {
    const struct clock *clock; /* NULL if timestamps are not held against the records */
    uint64_t first;            /* of its CPU's first record; 0 if unknown */
    uint64_t last;             /* of its last AUX record; NO_TIME if unknown */
    bool has_no_earlier_trace; /* than `first` */
};

struct host_times host_times_of(const struct tracker *tracker);

/* Whether a timestamp can be taken for the host's. `in_guest` is what the PIP packets say. */
bool host_times_hold(const struct host_times *times, uint64_t ticks, bool in_guest);

#endif
