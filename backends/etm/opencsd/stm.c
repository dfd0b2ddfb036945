/* STM, which carries what software writes to it. Its packets are made of nibbles, so two can share a byte. */
#include "backends/etm/opencsd/admission.h"
#include "backends/etm/opencsd/packets.h"

enum { VALUE, TIMESTAMP, TIMESTAMP_UPDATE };
enum { MARKED = 1, TIMED = 2 };

/* clang-format off */
#define TIME_FIELDS TIMESTAMP_FIELD, FIELD("update", ADDRESS, "the low bits that this packet gave")
static const struct td_field
    payload_fields[] = {FIELD("payload", WIDE, "the packet's value"), TIME_FIELDS},
    master_fields[] = {FIELD("master", NUMBER, "the STM master that writes next")},
    channel_fields[] = {FIELD("channel", NUMBER, "its channel")};

/* The kinds of one type lie side by side, in the order of the MARKED and TIMED bits. */
#define TIME_TEXT "; TS=0x{timestamp:16X}{?update} ~[0x{update:X}]{/}"
#define VARIANTS(name, text, value) \
    PACKET_KIND(, name, 0, ":" text value, FIELD_TABLE(payload_fields)) \
    PACKET_KIND(, name "M", 0, ":" text " + marker" value, FIELD_TABLE(payload_fields)) \
    PACKET_KIND(, name "TS", 0, ":" text " + timestamp" value TIME_TEXT, FIELD_TABLE(payload_fields)) \
    PACKET_KIND(, name "MTS", 0, ":" text " + marker + timestamp" value TIME_TEXT, FIELD_TABLE(payload_fields))
#define DATA(bits, digits) VARIANTS("D" #bits, #bits " bit data", "; Data=0x{payload:" #digits "x}")

#define PACKETS(X) \
    X(STM_PKT_ASYNC, "ASYNC", TD_KIND_SYNC, ":Alignment synchronisation packet", NO_FIELDS) \
    X(STM_PKT_VERSION, "VERSION", 0, ":Version packet; Ver={payload:d}", FIELD_TABLE(payload_fields)) \
    X(STM_PKT_FREQ, "FREQ", TD_KIND_TIMING, ":Frequency packet; Freq={payload:d}Hz", FIELD_TABLE(payload_fields)) \
    X(STM_PKT_NULL, "NULL", TD_KIND_PADDING, ":Null packet{?timestamp}" TIME_TEXT "{/}", FIELD_TABLE(payload_fields)) \
    X(STM_PKT_GERR, "GERR", 0, ":Global Error", FIELD_TABLE(payload_fields)) \
    X(STM_PKT_MERR, "MERR", 0, ":Master Error", FIELD_TABLE(payload_fields)) \
    X(STM_PKT_M8, "M8", 0, ":Set current master; Master=0x{master:2x}", FIELD_TABLE(master_fields)) \
    X(STM_PKT_C8, "C8", 0, ":Set current channel; Chan=0x{channel:4x}", FIELD_TABLE(channel_fields)) \
    X(STM_PKT_C16, "C16", 0, ":Set current channel; Chan=0x{channel:4x}", FIELD_TABLE(channel_fields)) \
    X(STM_PKT_INCOMPLETE_EOT, "INCOMPLETE_EOT", 0, ":Incomplete packet flushed at end of trace", NO_FIELDS)

enum { PACKETS(PACKET_ENUM) TRIGGER_KINDS, FLAG_KINDS = TRIGGER_KINDS + 4 };
const struct td_kind stm_kinds[] = {
    PACKETS(PACKET_KIND) VARIANTS("TRIG", "Trigger packet", "; TrigData=0x{payload:2x}")
    VARIANTS("FLAG", "Flag packet", "") DATA(4, 1) DATA(8, 2) DATA(16, 4) DATA(32, 8) DATA(64, 16)
};
static const uint8_t slots[STM_PKT_RESERVED + 1] = {PACKETS(PACKET_SLOT)};
/* clang-format on */

_Static_assert(COUNT_OF(stm_kinds) == STM_KIND_COUNT, "the count in packets.h is wrong");

static const struct td_kind *kind_of(const ocsd_stm_pkt *packet)
{
    unsigned variant = (packet->pkt_has_marker ? MARKED : 0) | (packet->pkt_has_ts ? TIMED : 0);
    if (packet->type == STM_PKT_TRIG)
        return &stm_kinds[TRIGGER_KINDS + variant];
    if (packet->type >= STM_PKT_FLAG && packet->type <= STM_PKT_D64)
        return &stm_kinds[FLAG_KINDS + 4 * (packet->type - STM_PKT_FLAG) + variant];
    return packet->type < COUNT_OF(slots) && slots[packet->type] ? &stm_kinds[slots[packet->type] - 1] : NULL;
}

static void describe(struct td_item *item, const ocsd_stm_pkt *packet)
{
    static const uint8_t payload_bits[STM_PKT_RESERVED + 1] = {
        [STM_PKT_VERSION] = 8, [STM_PKT_FREQ] = 32, [STM_PKT_TRIG] = 8, [STM_PKT_GERR] = 8,
        [STM_PKT_MERR] = 8,    [STM_PKT_D4] = 4,    [STM_PKT_D8] = 8,   [STM_PKT_D16] = 16,
        [STM_PKT_D32] = 32,    [STM_PKT_D64] = 64};
    const struct td_field *fields = item->kind->fields;
    if (fields == master_fields || fields == channel_fields)
        item_set(item, VALUE, fields == master_fields ? packet->master : packet->channel);
    if (fields != payload_fields)
        return;
    if (payload_bits[packet->type])
        item_set(item, VALUE, packet->payload.D64 & low_bits(payload_bits[packet->type]));
    if (packet->pkt_has_ts)
        item_set(item, TIMESTAMP, packet->timestamp);
    if (packet->pkt_has_ts && packet->pkt_ts_bits)
        item_set(item, TIMESTAMP_UPDATE, packet->timestamp & low_bits(packet->pkt_ts_bits));
}

void stm_on_packet(const void *context, ocsd_datapath_op_t operation, ocsd_trc_index_t index, const void *raw,
                   uint32_t size, const uint8_t *bytes)
{
    struct source *source = (struct source *)context;
    const ocsd_stm_pkt *stm = raw;
    if (operation != OCSD_OP_DATA || stm->type == STM_PKT_NOTSYNC)
        return;
    source->stm_master = stm->master;
    source->stm_channel = stm->channel;
    /* The library's copy of a shared byte is half empty, and its index is then one late. */
    (void)index, (void)bytes;
    size = (uint32_t)min_u64(size, min_u64(sizeof source->recent, source->fed));
    const struct td_kind *kind = kind_of(stm);
    struct packet packet = {.index = (uint32_t)source->fed - size,
                            .size = size,
                            .bytes = source->recent + sizeof source->recent - size};
    if (stm->type == STM_PKT_ASYNC) {
        packet.role = PACKET_SYNC;
    } else if (stm->type == STM_PKT_INCOMPLETE_EOT) {
        packet.role = PACKET_UNFINISHED;
    } else if (!kind) {
        packet.role = PACKET_BAD;
        packet.fault = stm->type == STM_PKT_RESERVED ? "RESERVED" : "BAD_SEQUENCE";
    }
    if (source_admit(source, &packet) && kind && source->shows_packets)
        describe(source_emit(source, kind, &packet), stm);
}
