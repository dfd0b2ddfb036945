/* Finds out, once for a recording, two things about its threads that no record says and no one piece can
 * tell. The starts of a few runs are decoded, and their trackers leave what they see in the machine.
 *
 * - Whether context IDs number threads as the records do. In a container, the host's number for one thread
 * may be the namespace's for another. So the trackers count how often a context ID names the thread that the
 * switch records, or a per-thread buffer, say ran at that time.
 * - Which threads run guests. Such a thread may resume in a guest's user code in any later run, on any CPU.
 */
#ifndef SCHEDULER_THREAD_PROBE_H
#define SCHEDULER_THREAD_PROBE_H

#include "core/places/machine.h"

/* Call it before the machine is shared. False when memory runs out. */
bool probe_threads(const struct recording *recording, struct machine *machine);

#endif
