/* The packet level of one segment, and the gaps and errors that packets alone reveal. After a packet that
 * cannot be decoded nothing says where the next starts, so the rest of the segment is passed over. */
#ifndef PT_LISTING_H
#define PT_LISTING_H

#include "backends/pt/libipt/packet_reader.h"
#include "core/job/job.h"
#include "core/model/error.h"

/* What its first byte says of one of the commonest packets. These come in no order that the processor could
 * foresee, so they are all read by the same steps. */
struct packet_form {
    const struct td_kind *kind; /* NULL for any other packet */
    uint64_t payload_mask;      /* of the first field, in the bytes after the first */
    uint64_t replaced_ip;       /* the bits of the last address that it replaces */
    uint8_t present;
    uint8_t payload_shift; /* to the left */
    uint8_t goes_on_mask;  /* the bit of the second byte that makes the packet longer than this form */
    uint8_t constants[2];  /* its fields, if it has no payload */
    int8_t ip_mask;        /* all ones if the second field is the address */
};

struct listing {
    struct job *job;
    const struct piece *piece;
    struct packet_reader reader;
    uint64_t reader_offset; /* in the stream, of the reader's first byte */
    uint64_t next, end;
    const struct buffer *buffer;
    uint64_t last_ip;
    bool has_last_ip;
    struct packet_form forms[UINT8_MAX + 1]; /* filled in when packets are first shown */
    uint8_t sizes[UINT8_MAX + 1];            /* of each form; apart, since the next packet waits for it */
    bool may_sum;                            /* packets are selected as sums */

    /* The packets from `next` up to this offset are still to be summed, and have this context. */
    uint64_t put_off_until;
    struct td_full_context put_off_context;
};

void listing_begin(struct listing *listing, uint64_t begin, uint64_t end);

/* Emits what starts below `limit`. */
void listing_advance(struct listing *listing, uint64_t limit);

/* As listing_advance, but the packets are only counted by kind, and that is put off for as long as the thread
 * stays the same. The packets must be sound. */
void listing_put_off(struct listing *listing, const struct td_full_context *context, uint64_t limit);

/* Emits the sums that wait. It changes the job's context. */
void listing_settle(struct listing *listing);

#endif
