/* One source's elements: the library follows its packets through the code, and this checks what comes back
 * before showing it. After any trouble it starts again at the next sync point. */
#ifndef ETM_FOLLOWER_H
#define ETM_FOLLOWER_H

#include "backends/etm/opencsd/elements.h"
#include "backends/etm/opencsd/etm4_guard.h"
#include "backends/etm/opencsd/path.h"
#include "backends/etm/opencsd/shortcut.h"

struct follower {
    struct source *source;
    dcd_tree_handle_t tree; /* NULL if the library cannot follow this unit's trace */
    struct tracker tracker; /* as of the element being shown */
    /* The library reads code ahead of the elements that it has let out, so its reads have their own tracker.
     */
    struct tracker code_tracker;
    struct region region; /* of the latest range */
    int32_t region_pid;
    struct path path;
    struct etm4_guard guard;
    struct shortcut shortcut;
    bool running, hides_end, reported_refusal;
    bool shows_elements, shows_flow;
    bool has_foreseen_context, ran_into_padding;
    ocsd_isa isa;         /* ETMv3 only: as the latest packet gives it */
    uint64_t code_budget; /* how much more code this packet may walk through */
    uint64_t padded_end;  /* of the latest halfword that the library was given as a word, or NO_ADDRESS */
    int32_t code_pid;     /* the moments for which the library's cache of code holds */
    uint64_t code_from, code_until;
};

/* NULL when memory runs out. */
struct follower *follower_create(struct source *source);
void follower_free(struct follower *follower);
void follower_reset(struct follower *follower);

/* Call it at each sync point, before feeding that packet. */
void follower_begin(struct follower *follower);

/* Takes the bytes of the source's latest packet. */
void follower_feed(struct follower *follower, const uint8_t *bytes, size_t size);

/* Call it after feeding a timestamp packet. */
void follower_foresee_timestamp(struct follower *follower, uint64_t timestamp);

/* Call it after feeding a packet that updates the context, if the library is older than
 * LIBRARY_REPORTS_CONTEXT_FIRST. */
void follower_foresee_context(struct follower *follower, const etmv4_context_t *context);

static ALWAYS_INLINE void follower_enter_region(struct follower *follower, uint64_t address)
{
    struct tracker *tracker = &follower->tracker;
    if (UNLIKELY(follower->region_pid != tracker->moment.pid ||
                 !region_holds(&follower->region, address, &tracker->moment))) {
        follower->region = tracker_region(tracker, address);
        follower->region_pid = tracker->moment.pid;
    }
}

/* Shows an element that is known to be sound. */
static inline void follower_show(struct follower *follower, const ocsd_generic_trace_elem *element)
{
    struct source *source = follower->source;
    struct tracker *tracker = &follower->tracker;
    bool is_range = element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE;
    follower->guard.idle_packets = 0;
    if (UNLIKELY(follower->path.holds_block) && element->elem_type != OCSD_GEN_TRC_ELEM_CYCLE_COUNT)
        path_release_block(&follower->path);
    if (is_range)
        follower_enter_region(follower, element->st_addr);
    if (follower->shows_elements) {
        tracker_set_assumed(tracker, is_range && follower->region.is_assumed);
        tracker_publish(tracker);
        emit_element(source->decoding->job, source->position, element);
    }
    if (follower->shows_flow)
        path_take(&follower->path, element, follower->region.is_assumed);
}

/* Each lets out what is complete, and stops until the next sync point. */
void follower_interrupt(struct follower *follower);
void follower_finish(struct follower *follower);

#endif
