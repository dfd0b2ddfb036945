/* A segment is the trace from one PSB to the next. It opens with a header, up to the PSBEND, that restates
 * the time, the address and the mode. */
#ifndef PT_SEGMENT_H
#define PT_SEGMENT_H

#include "backends/pt/libipt/packet_reader.h"
#include "backends/pt/timing.h"
#include "core/execution/tracker.h"

/* Twice the longest distance between PSBs that the hardware can be set to. */
enum { MAX_SEGMENT_SIZE = 128 << 20, MAX_HEADER_SIZE = 1024 };

struct segment_header {
    size_t size;  /* up to the PSBEND */
    uint64_t tsc; /* or NO_TSC */
    uint64_t ip;  /* NO_ADDRESS while tracing is off */
    unsigned mode_bits;
    bool in_guest;
    bool is_usual; /* it is whole and holds nothing odd, so that the members below are right */
    uint8_t cbr;   /* or 0 */
    uint64_t cycles;
    struct timing timing;
};

struct segment {
    uint64_t offset; /* in the stream */
    const uint8_t *bytes;
    size_t size;
    const struct segment_header *header;
    const struct segment_header *next; /* NULL if no segment follows on */
};

void segment_read_header(struct segment_header *header, struct library *library, const uint8_t *bytes,
                         size_t size);

/* Whether tracing is off throughout, and nothing but padding follows the header. */
bool segment_is_idle(const struct segment *segment);

#endif
