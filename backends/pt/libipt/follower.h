/* Takes a segment through libipt's query decoder, which gives its events, branch outcomes and times in order.
 * Each is tied to its packet, and handed to the walk. Without code the outcomes are drawn and dropped, so
 * events and times need no binary. */
#ifndef PT_FOLLOWER_H
#define PT_FOLLOWER_H

#include "backends/pt/libipt/listing.h"
#include "backends/pt/libipt/segment.h"
#include "backends/pt/libipt/walk.h"

struct follower {
    struct job *job;
    const struct pt_config *config;
    struct segment *segment;
    struct listing *listing;
    struct timeline timeline;
    struct walk walk;

    struct pt_query_decoder *decoder;
    bool lists;                  /* the listing has something to say about this segment */
    bool breaks_off;             /* no segment follows on from its last sound packet */
    size_t position;             /* of the last packet reached */
    size_t searched[MARK_COUNT]; /* where the search for each mark goes on */
    size_t last_ip_packet;       /* no event that is still to come has its packet before this one */
    size_t next_tsc;             /* the position of the first TSC not yet passed */
    unsigned outcomes_left;      /* in the last TNT packet */
    bool enabled, in_kernel;
    bool starting;   /* the packet being reached turns tracing on */
    bool aborting;   /* the next asynchronous branch is a transaction's abort */
    bool defers_ips; /* a TIP has come after outcomes that follow it */
};

/* `next` is the header of the following segment, or NULL if none follows on. */
void follow_segment(struct follower *follower, const struct segment_header *next);

/* For the handlers of events. */

/* The position of the next packet with a mark, or the segment's size. */
size_t follower_find(struct follower *follower, unsigned mark);

/* Moves on to a packet, if it lies ahead, and takes up the decoder's time. */
void follower_reach(struct follower *follower, size_t position);

/* The same for a packet that sets the address. */
void follower_reach_ip_packet(struct follower *follower, size_t position);

/* Whether the trace breaks off with no more packets but those in a set of marks. */
bool follower_is_at_break(const struct follower *follower, uint64_t idle_marks);

void follow_event(struct follower *follower, const struct pt_event *event);

static inline enum isa isa_of_mode(unsigned bits)
{
    return bits == 16 ? ISA_X86_16 : bits == 32 ? ISA_X86_32 : ISA_X86_64;
}

#endif
