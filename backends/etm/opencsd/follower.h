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
    struct witness witness;
    struct path path;
    struct etm4_guard guard;
    struct shortcut shortcut;
    bool running, hides_end, reported_refusal;
    bool shows_elements, shows_flow;
    bool has_foreseen_context, ran_into_padding;
    ocsd_isa isa;         /* ETMv3 only: as the latest packet gives it */
    uint64_t code_budget; /* how much more code this packet may walk through */
    uint64_t padded_end;  /* of the latest halfword that the library was given as a word, or NO_ADDRESS */
    uint64_t code_stamp;  /* the latest timestamp that code is read by, or NO_TIME */
    uint64_t code_until;  /* the time at which code in the library's cache may be unmapped */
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

/* Shows an element that is known to be sound. */
static inline void follower_show(struct follower *follower, const ocsd_generic_trace_elem *element)
{
    struct source *source = follower->source;
    follower->guard.idle_packets = 0;
    show_witness(source->decoding, &follower->witness);
    if (follower->shows_elements)
        emit_element(source->decoding->job, source->position, element);
    if (follower->shows_flow)
        path_take(&follower->path, element);
}

/* Each lets out what is complete, and stops until the next sync point. */
void follower_interrupt(struct follower *follower);
void follower_finish(struct follower *follower);

#endif
