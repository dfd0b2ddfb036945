#include "backends/pt/libipt/listing.h"

#include "core/job/emitter.h"
#include "core/job/packet_sums.h"

#include <inttypes.h>

enum { CYC_FIRST_BITS = 5, FOLDED_SIZE = 8, WINDOW_SIZE = 256 * 1024, LOOKAHEAD = 2 * MAX_PACKET_SIZE };

void listing_begin(struct listing *listing, uint64_t begin, uint64_t end)
{
    packet_reader_close(&listing->reader);
    listing->next = listing->reader_offset = listing->put_off_until = begin;
    listing->may_sum = selection_sums_packets(listing->job->selection);
    listing->end = end;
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
    listing->last_ip = expand_ip(bytes, listing->last_ip);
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

/* As in perf, a packet takes in the zeros that follow it, up to FOLDED_SIZE bytes in all. Most have none, and
 * a branch on that lets the processor go on to the next packet without waiting for the count. */
static ALWAYS_INLINE size_t folded_size(const uint8_t *bytes, size_t size)
{
    if (LIKELY(bytes[size]) || size >= FOLDED_SIZE)
        return size;
    return min_u64(size + count_padding(bytes + size), FOLDED_SIZE);
}

static ALWAYS_INLINE struct td_item *show_packet(struct listing *listing, uint64_t offset,
                                                 const struct packet *packet, const uint8_t *bytes,
                                                 uint64_t room)
{
    size_t size = min_u64(folded_size(bytes, packet->size), room);
    struct td_item *item = emit(listing->job, &packet_kinds[packet->type], offset);
    item_set_bytes(item, bytes, size);
    set_fields(listing, item, packet, bytes);
    return item;
}

/* For a packet that may be near the end of its buffer or segment. Returns the bytes taken. */
static size_t show_packet_near_end(struct listing *listing, uint64_t offset, const struct packet *packet,
                                   const uint8_t *bytes)
{
    while (offset + packet->size > listing->buffer->offset + listing->buffer->size)
        listing->buffer++;
    uint64_t buffer_end = listing->buffer->offset + listing->buffer->size;
    struct td_item *item =
        show_packet(listing, offset, packet, bytes, min_u64(buffer_end, listing->end) - offset);
    size_t size = item->size;
    if (offset + size == buffer_end)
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
    listing->buffer = stream_buffer_at(listing->piece->stream, listing->next);
    packet_reader_open(&listing->reader, bytes, bytes ? size : 0);
    return !listing->job->stopped;
}

/* Packets that start below this lie wholly in the window, as far as they lie in the segment. */
static uint64_t window_limit(const struct listing *listing)
{
    uint64_t end = listing->reader_offset + listing->reader.size;
    return end == listing->end || !listing->reader.size ? end : end - LOOKAHEAD;
}

/* The forms are derived from the ordinary reader, so that the two agree: it is given each first byte, with a
 * payload of ones. */
static void fill_forms(struct listing *listing)
{
    struct listing trial = {.has_last_ip = true};
    for (unsigned first = 0; first <= UINT8_MAX; first++) {
        uint8_t bytes[LOOKAHEAD];
        memset(bytes, UINT8_MAX, sizeof bytes);
        bytes[0] = (uint8_t)first;
        bytes[1] -= is_cyc(bytes[0]); /* a CYC ends at a clear low bit */
        struct packet packet;
        if (first == OPCODE_EXTENDED || first == OPCODE_MODE || !read_common_packet(bytes, &packet) ||
            packet.size >= FOLDED_SIZE)
            continue;
        union td_value values[MAX_PACKET_FIELDS] = {0};
        struct td_item item = {.kind = &packet_kinds[packet.type], .values = values};
        trial.last_ip = 0;
        set_fields(&trial, &item, &packet, bytes);
        struct packet_form *form = &listing->forms[first];
        *form = (struct packet_form){.kind = item.kind,
                                     .present = (uint8_t)item.present,
                                     .replaced_ip = trial.last_ip,
                                     .ip_mask = trial.last_ip ? -1 : 0};
        listing->sizes[first] = packet.size;
        if (packet.size > 1)
            form->payload_mask = values[0].number;
        for (unsigned field = 0; field < COUNT_OF(form->constants) && packet.size == 1; field++)
            form->constants[field] = (uint8_t)values[field].number;
        if (packet.type == PACKET_CYC && packet.size > 1) {
            form->goes_on_mask = 1;
            form->payload_mask = bytes[1];
            form->payload_shift = CYC_FIRST_BITS - 1;
            form->constants[0] = (uint8_t)bit_field(packet.value, 0, CYC_FIRST_BITS);
        }
    }
}

/* Lists the packets that have forms, and returns how many bytes they take. */
static __attribute__((noinline)) size_t list_by_form(struct listing *listing, const uint8_t *first,
                                                     uint64_t offset, uint64_t limit)
{
    struct emitter emitter = emitter_open(listing->job, offset, limit);
    uint64_t ip = listing->last_ip;
    const uint8_t *bytes = first;
    for (const struct packet_form *form;
         emitter_has_room(&emitter, offset) && (form = &listing->forms[*bytes])->kind;) {
        uint64_t payload = load_le(bytes + 1, 8);
        if (UNLIKELY(payload & form->goes_on_mask || (uint16_t)payload == OVF_WORD))
            break;
        size_t size = folded_size(bytes, listing->sizes[*bytes]);
        union td_value *values = emitter_add(&emitter, form->kind, form->present, offset, bytes, size, 2);
        ip ^= (ip ^ sign_extend_ip(payload)) & form->replaced_ip;
        values[0].number = (payload & form->payload_mask) << form->payload_shift | form->constants[0];
        values[1].number = (ip & (uint64_t)(int64_t)form->ip_mask) | form->constants[1];
        bytes += size;
        offset += size;
    }
    listing->last_ip = ip;
    emitter_close(&emitter, listing->job);
    return (size_t)(bytes - first);
}

/* Sums the common packets that start in the first `room` bytes, and returns how many bytes they take. */
static size_t sum_packets(struct listing *listing, const uint8_t *first, uint64_t offset, size_t room)
{
    uint32_t counts[PACKET_TYPES] = {0};
    const uint8_t *bytes = first;
    while (bytes < first + room) {
        const struct packet_form *form = &listing->forms[*bytes];
        size_t size = listing->sizes[*bytes];
        uint64_t payload = load_le(bytes + 1, 2);
        struct packet packet;
        if (LIKELY(size && !(payload & form->goes_on_mask) && payload != OVF_WORD)) {
            counts[form->kind - packet_kinds]++;
        } else if (read_common_packet(bytes, &packet)) {
            counts[packet.type]++;
            size = packet.size;
        } else {
            break;
        }
        bytes += folded_size(bytes, size);
    }
    listing->has_last_ip &= bytes == first;
    emit_packet_sums(listing->job, (struct packet_row){offset, first, (size_t)(bytes - first)}, packet_kinds,
                     counts, PACKET_TYPES);
    return (size_t)(bytes - first);
}

/* The usual case: common packets that are shown, far from any end. It stops at anything else. */
static uint64_t list_quickly(struct listing *listing, uint64_t offset, uint64_t limit)
{
    struct packet_reader *reader = &listing->reader;
    uint64_t end = min_u64(listing->buffer->offset + listing->buffer->size, listing->end);
    limit = min_u64(limit, end - min_u64(end, LOOKAHEAD));
    const uint8_t *bytes = reader->bytes + (offset - listing->reader_offset);
    if (UNLIKELY(!listing->forms[0].kind))
        fill_forms(listing);
    if (offset < listing->put_off_until && !reader->item_size) {
        limit = min_u64(limit, job_keeps_until(listing->job, offset));
        return offset < limit ? offset + sum_packets(listing, bytes, offset, limit - offset) : offset;
    }
    for (size_t size; offset < limit && !reader->item_size; offset += size, bytes += size) {
        if (listing->has_last_ip && (size = list_by_form(listing, bytes, offset, limit)))
            continue;
        struct packet packet;
        if (!read_common_packet(bytes, &packet))
            break;
        size = show_packet(listing, offset, &packet, bytes, MAX_PACKET_SIZE)->size;
    }
    return offset;
}

static void list_window(struct listing *listing, uint64_t limit)
{
    bool shows_packets = listing->job->levels & TD_LEVEL_PACKET;
    bool is_quick = shows_packets && !listing->reader.library->reads_all_packets;
    uint64_t offset = listing->next;
    while ((offset = is_quick ? list_quickly(listing, offset, limit) : offset) < limit) {
        size_t position = offset - listing->reader_offset;
        const uint8_t *bytes = listing->reader.bytes + position;
        struct packet packet;
        enum packet_result result = packet_read(&listing->reader, position, &packet);
        if (result != PACKET_WHOLE) {
            listing->next = offset;
            report_undecodable(listing, result, bytes);
            return;
        }
        size_t size = shows_packets ? show_packet_near_end(listing, offset, &packet, bytes) : packet.size;
        if (packet.type == PACKET_OVF)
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

void listing_settle(struct listing *listing)
{
    if (listing->next >= listing->put_off_until)
        return;
    job_set_context(listing->job, &listing->put_off_context);
    listing_advance(listing, listing->put_off_until);
}

void listing_put_off(struct listing *listing, const struct td_full_context *context, uint64_t limit)
{
    const struct td_context *now = &context->context, *then = &listing->put_off_context.context;
    if (limit <= listing->put_off_until)
        return;
    if (now->known != then->known || now->tid != then->tid || now->pid != then->pid ||
        now->cpu != then->cpu || context->comm != listing->put_off_context.comm)
        listing_settle(listing);
    if (listing->next >= listing->put_off_until)
        listing->put_off_context = *context;
    listing->put_off_until = limit;
}
