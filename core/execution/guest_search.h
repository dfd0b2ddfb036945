/* Which threads run a guest. No record says so, and such a thread may be in its guest's user code from the
 * first byte of the trace on. So the packets of every run must be searched for a guest's kernel.
 *
 * That is done once, when a tracker first asks. The decoding thread that asks starts as many threads as its
 * view allows, while any others that ask wait for it. */
#ifndef EXECUTION_GUEST_SEARCH_H
#define EXECUTION_GUEST_SEARCH_H

#include "core/job/job.h"
#include "core/places/machine.h"

struct guest_search;

/* NULL when memory runs out. */
struct guest_search *guest_search_create(const struct recording *recording, struct machine *machine);
void guest_search_free(struct guest_search *search);

/* Whether the thread is in a guest's kernel anywhere in the trace. NO_THREAD may be any thread. If the search
 * fails, so does the job. */
bool thread_runs_guest(struct job *job, int32_t tid);

#endif
