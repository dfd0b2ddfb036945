/* One source's elements: the library follows its packets through the code, and this checks what comes back
 * before showing it. After any trouble it starts again at the next sync point. */
#ifndef ETM_FOLLOWER_H
#define ETM_FOLLOWER_H

#include "backends/etm/opencsd/atom_walk.h"
#include "backends/etm/opencsd/elements.h"
#include "backends/etm/opencsd/etm4_state.h"
#include "backends/etm/opencsd/held_times.h"
#include "backends/etm/opencsd/it_blocks.h"
#include "backends/etm/opencsd/trail.h"

struct follower {
    struct source *source;
    dcd_tree_handle_t tree; /* NULL if the library cannot follow this unit's trace */
    struct tracker tracker; /* as of the element being shown */
    /* The library reads code ahead of the elements that it has let out, so its reads have their own tracker.
     */
    struct tracker code_tracker;
    struct trail trail;
    struct etm4_guard guard;
    struct atom_walk walk;
    struct it_follower it;
    bool running, hides_end, reported_refusal;
    bool shows_elements, shows_flow;
    bool has_run;               /* any code, since the latest timestamp */
    bool resumes, code_resumes; /* the next code that each tracker hears of follows a break */
    bool has_flow_since_sync;
    bool foresees_fresh_time; /* a timestamp packet has dated the flow that is about to be read */
    bool has_foreseen_context, ran_into_padding;
    ocsd_isa isa;         /* ETMv3 only: as the latest packet gives it */
    uint64_t code_budget; /* how much more code this packet may walk through */
    uint64_t padded_end;  /* of the latest halfword that the library was given as a word, or NO_ADDRESS */
    int32_t code_pid;     /* the moments for which the library's cache of code holds */
    uint64_t code_from, code_until;
    struct held_times held_times;
};

/* NULL when memory runs out. */
struct follower *follower_create(struct source *source);
void follower_free(struct follower *follower);
void follower_reset(struct follower *follower);

/* Call it at each sync point, before feeding that packet. */
void follower_begin(struct follower *follower);

/* Takes the bytes of the source's latest packet. */
void follower_feed(struct follower *follower, const uint8_t *bytes, size_t size);

/* Call these after feeding such a packet. */
void follower_foresee_timestamp(struct follower *follower, uint64_t timestamp);
void follower_foresee_trace_on(struct follower *follower);

/* Call it after feeding each ETMv4 packet, if the library is older than LIBRARY_REPORTS_CONTEXT_FIRST. */
void follower_foresee_context(struct follower *follower, const ocsd_etmv4_i_pkt *packet);

/* Shows an element that is known to be sound. Its steps are left for the caller to commit. */
void follower_show(struct follower *follower, const ocsd_generic_trace_elem *element);

/* Each lets out what is complete, and stops until the next sync point. */
void follower_interrupt(struct follower *follower);
void follower_finish(struct follower *follower);

#endif
