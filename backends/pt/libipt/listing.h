/* The packet level of one segment, and the gaps and errors that packets alone reveal. After a packet that
 * cannot be decoded nothing says where the next starts, so the rest of the segment is passed over. */
#ifndef PT_LISTING_H
#define PT_LISTING_H

#include "backends/pt/libipt/packet_reader.h"
#include "core/job/job.h"
#include "core/model/error.h"

struct listing {
    struct job *job;
    const struct piece *piece;
    struct packet_reader reader;
    uint64_t reader_offset; /* in the stream, of the reader's first byte */
    uint64_t next, end;
    const struct buffer *buffer;
    uint64_t last_ip;
    bool has_last_ip;
};

void listing_begin(struct listing *listing, uint64_t begin, uint64_t end);

/* Emits what starts below `limit`. */
void listing_advance(struct listing *listing, uint64_t limit);

#endif
