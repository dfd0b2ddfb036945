/* The fast path for decisions: turns the packets of an ordinary segment into the same decisions that
 * libipt's query decoder would give. It stops for good at the first packet that is rare or out of place,
 * such as an overflow, and the library takes over from there. */
#ifndef PT_SCANNER_H
#define PT_SCANNER_H

#include "backends/pt/decision.h"
#include "backends/pt/libipt/segment.h"

struct scanner {
    struct packet_reader reader;
    size_t position; /* of the next packet */
    uint64_t last_ip;
    uint64_t interrupted_ip; /* from a FUP that waits for its TIP, or NO_ADDRESS */
    uint64_t cycles;
    bool is_enabled;
    uint8_t header_cbr; /* until it has been given */
    struct timing timing;
};

/* The segment's header must be usual. */
void scanner_begin(struct scanner *scanner, const struct segment *segment);

/* False where the library must take over, at `position`. */
bool scanner_next(struct scanner *scanner, struct decision *decision);

#endif
