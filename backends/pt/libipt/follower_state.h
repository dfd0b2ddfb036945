/* Where decoding stands in a segment. Both follower.h and counting.h move it on. */
#ifndef PT_FOLLOWER_STATE_H
#define PT_FOLLOWER_STATE_H

#include "backends/pt/host_time.h"
#include "backends/pt/libipt/decisions.h"
#include "backends/pt/libipt/listing.h"
#include "backends/pt/libipt/tsc_search.h"
#include "backends/pt/libipt/walk.h"

/* The bytes that counting.c takes at once while it replays calls lazily. Each leads along at most two paths.
 */
enum { MAX_LAZY_SIZE = 20 << 10 };

struct follower {
    struct job *job;
    struct library *library;
    struct listing *listing;
    struct stream_reader *far_reader; /* reads past the segment without disturbing its bytes */
    struct tracker tracker;
    struct decisions decisions;
    struct decisions trial_decisions; /* for handover.h */
    struct walk walk;
    struct tsc_search tsc_search;
    struct host_times host_times;

    const struct segment *segment;
    uint64_t tsc;        /* as the trace has it, or NO_TSC */
    uint64_t ticks_base; /* added to that, it gives the counter with its top byte */
    bool has_guest_tsc;  /* the counter is not known to be the host's, so it gives no time */
    uint64_t cycles;     /* in this segment */
    uint64_t outcomes;   /* of the last TNT, that the walk has not used */
    bool was_full;       /* that TNT had no room for more outcomes */
    bool is_enabled, in_kernel;
    bool has_moved;    /* a packet since the header has set the address */
    bool is_aborting;  /* the next asynchronous branch is a transaction's abort */
    uint8_t exception; /* what Event Trace announced for the next such branch, as in a branch_shape */

    const struct path *lazy_paths[2 * MAX_LAZY_SIZE];
};

static inline void follower_set_tsc(struct follower *follower, uint64_t tsc)
{
    follower->tsc = tsc;
    if (LIKELY(!follower->has_guest_tsc))
        tracker_set_ticks(&follower->tracker, follower->ticks_base + tsc);
}

/* Whether the packets in hand become sums. A sum shows only its first time, so packets are left unsummed
 * unless the headers on either side show an earlier and a later one. */
static inline bool follower_sums_packets(const struct follower *follower)
{
    const struct segment *segment = follower->segment;
    return follower->listing->may_sum && !follower->decisions.is_from_library && segment->next &&
           segment->header->tsc <= follower->tsc && follower->tsc <= segment->next->tsc &&
           (segment->next->tsc != NO_TSC || segment->header->tsc == NO_TSC);
}

#endif
