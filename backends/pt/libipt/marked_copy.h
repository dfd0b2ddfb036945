/* A segment made ready for libipt's query decoder.
 *
 * One pass over the packets finds where the sound ones end and marks where each starts, which lets a decision
 * be tied to its very packet. It also writes the copy that the library reads. There, a packet that some
 * release does not know, or treats in its own way, is blanked or has an EXSTOP as its stand-in: every release
 * reports that one as an event, with the time, and with the address if it binds a FUP. Each TNT is cut to one
 * outcome, so that one query steps over it. The copy ends in a TraceSTOP of ours, because 2.0 loses what it
 * has read when it looks ahead and meets the end. */
#ifndef PT_MARKED_COPY_H
#define PT_MARKED_COPY_H

#include "backends/pt/libipt/segment.h"

enum { SENTINEL_SIZE = 2 };

/* A mark is a packet_type, or one of these. All other bytes have the mark of padding. */
enum { MARK_STAND_IN = PACKET_TYPES, MARK_BOUND_STAND_IN, MARK_COUNT };

struct marked_copy {
    struct packet_reader reader; /* of the segment itself */
    size_t size;                 /* of the packets ahead of any bad one */
    ARRAY(uint8_t) bytes, marks;
};

/* False when memory runs out. */
bool marked_copy_make(struct marked_copy *copy, const struct segment *segment);

/* The segment's own packet at a mark. */
struct packet marked_copy_packet(struct marked_copy *copy, size_t position);

void marked_copy_free(struct marked_copy *copy);

#endif
