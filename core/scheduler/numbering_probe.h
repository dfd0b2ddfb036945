/* Finds out, once for a recording, whether its context IDs number threads as its records do.
 *
 * No record says so, and a single context ID cannot tell: in a container, the host's number for one thread
 * may be the namespace's for another. So the starts of a few runs are decoded, and their trackers count how
 * often a context ID names the thread that the switch records, or a per-thread buffer, say ran at that time.
 */
#ifndef SCHEDULER_NUMBERING_PROBE_H
#define SCHEDULER_NUMBERING_PROBE_H

#include "core/places/machine.h"

/* Call it before the machine is shared. False when memory runs out. */
bool probe_tid_numbering(const struct recording *recording, struct machine *machine);

#endif
