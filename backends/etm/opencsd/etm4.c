/* ETMv4 and ETE: from each packet to its item, and on to the element decoder if that is safe. */
#include "backends/etm/opencsd/etm4_guard.h"
#include "backends/etm/opencsd/follower.h"
#include "backends/etm/opencsd/packets.h"

static void classify(struct packet *packet, ocsd_etmv4_i_pkt_type type, bool has_kind)
{
    if (type == ETM4_PKT_I_ASYNC) {
        packet->role = PACKET_SYNC;
    } else if (type == ETM4_PKT_I_NOTSYNC) {
        packet->role = PACKET_UNSYNCED;
    } else if (type == ETM4_PKT_I_INCOMPLETE_EOT) {
        packet->role = PACKET_UNFINISHED;
    } else if (!has_kind) {
        packet->role = PACKET_BAD;
        packet->fault = type == ETM4_PKT_I_RESERVED       ? "I_RESERVED"
                        : type == ETM4_PKT_I_RESERVED_CFG ? "I_RESERVED_CFG"
                                                          : "I_BAD_SEQUENCE";
    }
}

/* An old library takes the header for a reserved one, and then the payload for packets. */
static bool refuse_instrumentation(struct source *source, const struct packet *packet)
{
    enum { INSTRUMENTATION_HEADER = 0x09, FIRST_VERSION = 0x53 };
    if (!source->synced || packet->bytes[0] != INSTRUMENTATION_HEADER ||
        source->decoding->library >= OPENCSD(1, 4, 0) || unit_version(source->unit) < FIRST_VERSION)
        return false;
    source_refuse_misread(source, packet, "an instrumentation packet needs OpenCSD 1.4.0 or later");
    return true;
}

/* Returns `fields`, or a copy of them in `corrected` that has the timestamp's true high bits. */
static const ocsd_etmv4_i_pkt *correct_timestamp(struct source *source, const ocsd_etmv4_i_pkt *fields,
                                                 const uint8_t *bytes, ocsd_etmv4_i_pkt *corrected)
{
    /* After a Trace Info, the bits that a timestamp omits are zeros. */
    if (fields->type == ETM4_PKT_I_TRACE_INFO)
        source->has_timestamp = false;
    if (fields->type != ETM4_PKT_I_TIMESTAMP)
        return fields;
    source->timestamp = packet_timestamp(bytes, source->has_timestamp ? source->timestamp : 0);
    source->has_timestamp = true;
    *corrected = *fields;
    corrected->ts.timestamp = source->timestamp;
    return corrected;
}

static void attribute(struct source *source, const ocsd_etmv4_i_pkt *packet)
{
    const etmv4_context_t *context = &packet->context;
    if (packet->type == ETM4_PKT_I_TIMESTAMP && source->has_trace_info)
        evidence_timestamp(&source->tracker, packet->ts.timestamp);
    else if (packet->type == ETM4_PKT_I_TRACE_ON)
        tracker_set_guest(&source->tracker, false);
    else if (context->updated)
        evidence_packet_context(&source->tracker, source->unit, context, context->updated_c,
                                context->updated_v);
}

void etm4_on_packet(const void *context, ocsd_datapath_op_t operation, ocsd_trc_index_t index,
                    const void *raw, uint32_t size, const uint8_t *bytes)
{
    struct source *source = (struct source *)context;
    const ocsd_etmv4_i_pkt *fields = raw;
    if (operation != OCSD_OP_DATA)
        return;
    struct packet packet = {.index = (uint32_t)index, .size = size, .bytes = bytes};
    unsigned slot = fields->type < COUNT_OF(etm4_slots) ? etm4_slots[fields->type] : 0;
    const struct td_kind *kind = slot ? &etm4_kinds[slot - 1] : NULL;
    if (UNLIKELY(fields->type >= ETM4_PKT_I_ASYNC || !kind)) {
        classify(&packet, fields->type, kind != NULL);
        if (packet.role == PACKET_BAD && refuse_instrumentation(source, &packet))
            return;
    }
    if (!source_admit(source, &packet) || !kind)
        return;
    ocsd_etmv4_i_pkt corrected;
    if (UNLIKELY(source->decoding->library < LIBRARY_READS_LONG_TIMESTAMPS))
        fields = correct_timestamp(source, fields, bytes, &corrected);

    if (etm4_is_atom(fields->type))
        source->decoding->atoms[bytes[0]] =
            (struct known_atoms){kind, pack_atoms(fields->atom), fields->type, fields->atom, {bytes[0]}};
    source->has_trace_info |= fields->type == ETM4_PKT_I_TRACE_INFO;
    if (source->attributes_packets)
        attribute(source, fields);
    if (source->shows_packets)
        etm4_describe(source_emit(source, kind, &packet), fields, source);
    if (source->follower && packet.role != PACKET_UNFINISHED && etm4_guard_passes(source, fields, &packet))
        shortcut_feed(source->follower, fields, &packet);
    if (source->follower && fields->type == ETM4_PKT_I_TIMESTAMP && source->has_trace_info)
        follower_foresee_timestamp(source->follower, fields->ts.timestamp);
    if (UNLIKELY(source->decoding->library < LIBRARY_REPORTS_CONTEXT_FIRST) && source->follower &&
        etm4_updates_context(fields))
        follower_foresee_context(source->follower, &fields->context);
    if (UNLIKELY(fields->type == ETM4_PKT_I_OVERFLOW))
        source_report_overflow(source);
}

static ALWAYS_INLINE void repeat_atoms(struct source *source, const struct known_atoms *known)
{
    struct decoding *decoding = source->decoding;
    source->packet_index = source->fed;
    source->next_index = ++source->fed;
    source->position = source->packet_offset = source->offsets[source->packet_index % SOURCE_HISTORY];
    if (source->shows_packets) {
        tracker_publish(&source->tracker);
        struct td_item *item = emit(decoding->job, known->kind, source->position);
        item_set_bytes(item, known->bytes, 1);
        item_set(item, 0, known->packed);
    }
    if (!source->follower)
        return;
    const struct packet packet = {.index = (uint32_t)source->packet_index, .size = 1, .bytes = known->bytes};
    decoding->atom_packet.type = known->type;
    decoding->atom_packet.atom = known->atoms;
    if (etm4_guard_passes(source, &decoding->atom_packet, &packet))
        shortcut_feed(source->follower, &decoding->atom_packet, &packet);
}

/* How many bytes a packet has at least. Too many would only cost time, as would too few. */
static ALWAYS_INLINE unsigned least_size(const uint8_t *bytes)
{
    static const uint8_t payloads[UINT8_MAX + 1] = {
        [ETM4_PKT_I_ADDR_S_IS0] = 1,   [ETM4_PKT_I_ADDR_S_IS1] = 1,   [ETM4_PKT_I_ADDR_L_32IS0] = 4,
        [ETM4_PKT_I_ADDR_L_32IS1] = 4, [ETM4_PKT_I_ADDR_L_64IS0] = 8, [ETM4_PKT_I_ADDR_CTXT_L_64IS0] = 9};
    unsigned payload = payloads[bytes[0]];
    return 1 + payload + (payload == 1 && bytes[1] >> 7);
}

/* Most packets are atoms. One that starts where the library has just ended a packet need not go through it.
 */
void etm4_feed(struct source *source, const uint8_t *bytes, unsigned count)
{
    for (const uint8_t *end = bytes + count; bytes < end && source->synced;) {
        const struct known_atoms *known = &source->decoding->atoms[*bytes];
        bool is_between_packets = source->next_index == source->fed;
        if (known->kind && is_between_packets) {
            repeat_atoms(source, known);
            bytes++;
            continue;
        }
        const uint8_t *next = bytes + (is_between_packets ? least_size(bytes) : 1);
        while (next < end && *next < ETM4_PKT_I_ATOM_F6)
            next += least_size(next);
        next = next < end ? next : end;
        source_feed(source, bytes, (unsigned)(next - bytes));
        bytes = next;
    }
}
