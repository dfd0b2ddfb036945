/* Which threads have run a guest. No record says so, and such a thread may resume in a guest's user code in
 * any later run, on any CPU. So the packets of all earlier runs must be searched for a guest's kernel.
 *
 * The runs are searched in order of time, and only when a tracker asks, so a slice pays only for what comes
 * before it. The decoding thread that asks starts as many threads as its view allows, while any others that
 * ask wait for it. Each such step at least doubles what has been searched, so there are few. */
#ifndef EXECUTION_GUEST_SEARCH_H
#define EXECUTION_GUEST_SEARCH_H

#include "core/job/job.h"
#include "core/places/machine.h"

struct guest_search;

/* NULL when memory runs out. */
struct guest_search *guest_search_create(const struct recording *recording, struct machine *machine);
void guest_search_free(struct guest_search *search);

/* Whether the thread ran a guest under an AUX record that is earlier than `time`. If the search fails, so
 * does the job. */
bool ran_guest_before(struct job *job, int32_t tid, uint64_t time);

#endif
