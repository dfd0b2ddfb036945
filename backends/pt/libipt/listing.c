#include "backends/pt/libipt/listing.h"

#include <inttypes.h>

enum { FOLDED_SIZE = 8, WINDOW_SIZE = 256 * 1024, LOOKAHEAD = 2 * MAX_PACKET_SIZE };

void listing_begin(struct listing *listing, uint64_t begin, uint64_t end)
{
    packet_reader_close(&listing->reader);
    listing->next = listing->reader_offset = begin;
    listing->end = end;
    listing->buffer = stream_buffer_at(listing->piece->stream, begin);
    listing->last_ip = 0;
    listing->has_last_ip = true;
}

static void set_ip_fields(struct listing *listing, struct td_item *item, const struct packet *packet,
                          const uint8_t *bytes)
{
    enum ip_form form = ip_form_of(bytes);
    if (form == IP_NONE)
        return;
    item_set(item, IP_PAYLOAD, packet->value);
    listing->last_ip = expand_ip(packet, bytes, listing->last_ip);
    listing->has_last_ip |= form == IP_SIGNED_48 || form == IP_FULL;
    if (listing->has_last_ip)
        item_set(item, IP_ADDRESS, listing->last_ip);
}

static ALWAYS_INLINE void set_fields(struct listing *listing, struct td_item *item,
                                     const struct packet *packet, const uint8_t *bytes)
{
    switch (packet->type) {
    case PACKET_PAD:
        return;
    case PACKET_TNT:
        item_set(item, TNT_BITS, packet->value);
        item_set(item, TNT_COUNT, tnt_count(packet->value));
        return;
    case PACKET_TIP:
    case PACKET_TIP_PGE:
    case PACKET_TIP_PGD:
    case PACKET_FUP:
        set_ip_fields(listing, item, packet, bytes);
        return;
    case PACKET_CYC:
        if (!packet->spoilt)
            item_set(item, 0, packet->value);
        return;
    case PACKET_OVF:
        listing->has_last_ip = false;
        return;
    case PACKET_MODE_EXEC:
        item_set(item, MODE_BITS, exec_mode_bits(bytes));
        break;
    case PACKET_BBP:
        item_set(item, BBP_ITEM_SIZE, listing->reader.item_size);
        break;
    default:
        break;
    }
    for (unsigned field = 0; field < item->kind->field_count && !packet->spoilt; field++) {
        struct bit_run run = packet_layouts[packet->type][field];
        if (run.width && run.first_byte < packet->size)
            item_set(item, field, packet_field(packet->type, field, bytes, packet->size));
    }
}

/* The zeros that round up a buffer in the file are not part of the stream, but perf shows them. */
static void show_padding(struct job *job, struct td_item *last, uint64_t buffer_end, size_t padding)
{
    static const uint8_t zeros[UINT8_MAX + TD_BYTES_SLACK];
    size_t folded = min_u64(padding, FOLDED_SIZE - min_u64(last->size, FOLDED_SIZE));
    if (folded) {
        uint8_t bytes[FOLDED_SIZE + TD_BYTES_SLACK] = {0};
        memcpy(bytes, last->bytes, last->size);
        const uint8_t *copy = job_copy_bytes(job, bytes, sizeof bytes);
        if (copy)
            item_set_bytes(last, copy, last->size + folded);
    }
    for (size_t shown = folded; shown < padding; shown += FOLDED_SIZE) {
        struct td_item *item = emit(job, &packet_kinds[PACKET_PAD], buffer_end - 1);
        item->offset = buffer_end + shown;
        item_set_bytes(item, zeros, min_u64(padding - shown, FOLDED_SIZE));
    }
}

/* Returns the bytes taken: as in perf, a short packet takes in the zeros that follow it in its buffer. */
static ALWAYS_INLINE size_t show_packet(struct listing *listing, uint64_t offset, const struct packet *packet,
                                        const uint8_t *bytes)
{
    while (UNLIKELY(offset + packet->size > listing->buffer->offset + listing->buffer->size))
        listing->buffer++;
    uint64_t buffer_end = listing->buffer->offset + listing->buffer->size;
    size_t size = packet->size;
    if (size < FOLDED_SIZE) {
        uint64_t following = load_le(bytes, FOLDED_SIZE) & ~low_bits(8 * packet->size);
        size = following ? (size_t)__builtin_ctzll(following) / 8 : FOLDED_SIZE;
        size = min_u64(size, min_u64(buffer_end, listing->end) - offset);
    }
    struct td_item *item = emit(listing->job, &packet_kinds[packet->type], offset);
    item_set_bytes(item, bytes, size);
    set_fields(listing, item, packet, bytes);
    if (UNLIKELY(offset + size == buffer_end))
        show_padding(listing->job, item, buffer_end, listing->buffer->padding);
    return size;
}

static void report_undecodable(struct listing *listing, enum packet_result result, const uint8_t *bytes)
{
    struct job *job = listing->job;
    const struct run *run = listing->piece->run;
    uint64_t offset = listing->next, left = listing->end - offset;
    bool at_end = listing->end == run->end;
    listing->next = listing->end;
    if (result == PACKET_CUT_OFF && at_end && run->ends_in_loss)
        return;
    const char *message = result == PACKET_BAD ? "bad packet"
                          : at_end             ? "the trace ends inside a packet"
                                               : "a packet is cut off by a sync point";
    struct td_item *item = emit_error(job, offset, TD_CAUSE_DAMAGED, message, NULL);
    item_set_text(item, TD_ERROR_DETAIL,
                  job_format_text(job, "first byte 0x%02x; %" PRIu64 " bytes skipped, up to %s", bytes[0],
                                  left, at_end ? "the end" : "the next PSB"));
}

static bool load_window(struct listing *listing)
{
    size_t size = min_u64(listing->end - listing->next, WINDOW_SIZE);
    const uint8_t *bytes = job_read(listing->job, listing->next, size);
    listing->reader_offset = listing->next;
    if (bytes && !packet_reader_open(&listing->reader, listing->config, bytes, size))
        job_fail(listing->job, TD_NO_MEMORY, OUT_OF_MEMORY);
    return !listing->job->stopped;
}

/* Packets that start below this lie wholly in the window, as far as they lie in the segment. */
static uint64_t window_limit(const struct listing *listing)
{
    uint64_t end = listing->reader_offset + listing->reader.size;
    return end == listing->end || !listing->reader.size ? end : end - LOOKAHEAD;
}

static void list_window(struct listing *listing, uint64_t limit)
{
    bool shows_packets = listing->job->levels & TD_LEVEL_PACKET;
    uint64_t offset = listing->next;
    while (offset < limit) {
        size_t position = offset - listing->reader_offset;
        const uint8_t *bytes = listing->reader.bytes + position;
        struct packet packet;
        enum packet_result result = packet_read(&listing->reader, position, &packet);
        if (UNLIKELY(result != PACKET_WHOLE)) {
            listing->next = offset;
            report_undecodable(listing, result, bytes);
            return;
        }
        size_t size = shows_packets ? show_packet(listing, offset, &packet, bytes) : packet.size;
        if (UNLIKELY(packet.type == PACKET_OVF))
            emit_gap(listing->job, offset, TD_GAP_OVERFLOW, 0);
        offset += size;
    }
    listing->next = offset;
}

void listing_advance(struct listing *listing, uint64_t limit)
{
    limit = min_u64(limit, listing->end);
    while (listing->next < limit && !listing->job->stopped) {
        if (listing->next >= window_limit(listing) && !load_window(listing))
            return;
        list_window(listing, min_u64(limit, window_limit(listing)));
    }
}
