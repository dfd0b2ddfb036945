/* A segment made ready for libipt's query decoder.
 *
 * One pass over the packets finds where the sound ones end and marks where each starts, which lets an item
 * be tied to its very packet. It also writes the copy that the library reads. There, a packet that some
 * release does not know, or treats in its own way, is blanked or has an EXSTOP as its stand-in: every release
 * reports that one as an event, with the time, and with the address if it binds a FUP. The copy ends in a
 * TraceSTOP of ours, because 2.0 loses what it has read when it looks ahead and meets the end. */
#ifndef PT_SEGMENT_H
#define PT_SEGMENT_H

#include "backends/pt/libipt/packet_reader.h"
#include "backends/pt/timeline.h"

/* Twice the longest distance between PSBs that the hardware can be set to. */
enum { MAX_SEGMENT_SIZE = 128 << 20 };

enum { SENTINEL_SIZE = 2 };

/* A mark is a packet_type, or one of these. All other bytes have the mark of padding. */
enum { MARK_STAND_IN = PACKET_TYPES, MARK_BOUND_STAND_IN, MARK_COUNT };

/* What may come between any two packets. */
#define TIMING_MARKS (BIT(PACKET_PAD) | BIT(PACKET_CYC) | BIT(PACKET_MTC) | BIT(PACKET_TSC) | BIT(PACKET_TMA))

/* What the packets from a PSB to its PSBEND say. */
struct segment_header {
    size_t size;
    uint64_t tsc; /* or NO_TSC */
    uint64_t ip;  /* NO_ADDRESS while tracing is off */
    unsigned mode_bits;
    bool in_guest;
};

struct segment {
    bool drops_outcomes; /* with no flow wanted, each TNT in the copy is cut to one outcome, for its time */
    uint64_t offset;
    const uint8_t *bytes;
    size_t size; /* of the packets ahead of any bad one */
    bool has_overflow, has_time;
    struct segment_header header;
    ARRAY(uint8_t) copy, marks;
    struct packet_reader reader;
};

/* Each is false when memory runs out. */
bool segment_prepare(struct segment *segment, const struct pt_config *config, uint64_t offset,
                     const uint8_t *bytes, size_t size);
bool segment_read_header(struct segment_header *header, const struct pt_config *config, const uint8_t *bytes,
                         size_t size);

/* The packet at a mark. */
struct packet segment_packet_at(struct segment *segment, size_t position);

/* How many outcomes the library finds in the TNT at a mark. */
static inline unsigned segment_outcomes_at(struct segment *segment, size_t position)
{
    uint8_t first = segment->copy.items[position];
    return tnt_count(is_short_tnt(first) ? first >> 1 : segment_packet_at(segment, position).value);
}

void segment_free(struct segment *segment);

#endif
