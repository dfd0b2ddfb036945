/* Finds out, once for a recording, whether context IDs number threads as the records do. No record says so,
 * and no one piece can tell: in a container, the host's number for one thread may be the namespace's for
 * another. So the starts of a few runs are decoded, and their trackers count how often a context ID names the
 * thread that the switch records, or a per-thread buffer, say ran at that time. */
#ifndef SCHEDULER_THREAD_PROBE_H
#define SCHEDULER_THREAD_PROBE_H

#include "core/places/machine.h"

/* Call it before the machine is shared. False when memory runs out. */
bool probe_threads(const struct recording *recording, struct machine *machine);

#endif
