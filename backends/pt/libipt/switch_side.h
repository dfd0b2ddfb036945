/* The kernel functions that show where a CPU changes hands. The next thread takes over on entering
 * __switch_to, and then always runs finish_task_switch. */
#ifndef PT_SWITCH_SIDE_H
#define PT_SWITCH_SIDE_H

#include "core/execution/tracker.h"

enum switch_side {
    SIDE_OPEN, /* later code may tell */
    SIDE_LEAVING,
    SIDE_CROSSING, /* the leaving thread, though the address itself is the next one's */
    SIDE_ARRIVING,
    SIDE_UNKNOWN,
};

/* In the midst of a switch, which thread ran the code that led to a kernel address. */
enum switch_side switch_side_before(const struct tracker *tracker, uint64_t address);

#endif
