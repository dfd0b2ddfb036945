#include "backends/pt/libipt/segment.h"

enum { ONE_OUTCOME = 0x04 };

static const uint8_t sentinel[SENTINEL_SIZE] = {0x02, 0x83};
static const struct segment_header empty_header = {.tsc = NO_TSC, .ip = NO_ADDRESS};

static struct segment_header read_header(struct packet_reader *reader)
{
    struct segment_header header = empty_header;
    struct packet packet;
    while (header.size < reader->size && packet_read(reader, header.size, &packet) == PACKET_WHOLE) {
        const uint8_t *bytes = reader->bytes + header.size;
        if (packet.type == PACKET_PSBEND || packet.type == PACKET_OVF)
            return header;
        if (packet.type == PACKET_TSC)
            header.tsc = packet.value;
        else if (packet.type == PACKET_FUP && ip_form_of(bytes) != IP_NONE)
            header.ip = expand_ip(&packet, bytes, 0);
        else if (packet.type == PACKET_MODE_EXEC)
            header.mode_bits = exec_mode_bits(bytes);
        else if (packet.type == PACKET_PIP)
            header.in_guest = packet_field(PACKET_PIP, PIP_NON_ROOT, bytes, packet.size);
        header.size += packet.size;
    }
    header.ip = NO_ADDRESS;
    return header;
}

bool segment_read_header(struct segment_header *header, const struct pt_config *config, const uint8_t *bytes,
                         size_t size)
{
    struct packet_reader reader = {0};
    bool opened = !size || packet_reader_open(&reader, config, bytes, size);
    *header = opened ? read_header(&reader) : empty_header;
    packet_reader_close(&reader);
    return opened;
}

static void put_stand_in(struct segment *segment, size_t position, bool binds_fup)
{
    segment->copy.items[position] = 0x02;
    segment->copy.items[position + 1] = binds_fup ? 0xe2 : 0x62;
    segment->marks.items[position] = binds_fup ? MARK_BOUND_STAND_IN : MARK_STAND_IN;
}

static void rewrite(struct segment *segment, size_t position, const struct packet *packet)
{
    const uint8_t *bytes = segment->bytes + position;
    memset(segment->copy.items + position, 0, packet->size);
    if (position < segment->header.size || packet->spoilt)
        return;
    switch (packet->type) {
    case PACKET_TNT:
        segment->copy.items[position] = ONE_OUTCOME;
        break;
    case PACKET_MODE_EXEC:
    case PACKET_MWAIT:
    case PACKET_PWRE:
        put_stand_in(segment, position, false);
        break;
    case PACKET_EXSTOP:
    case PACKET_BEP:
    case PACKET_CFE:
    case PACKET_TRIG:
        put_stand_in(segment, position, packet_field(packet->type, FIELD_BINDS_FUP, bytes, packet->size));
        break;
    default:
        break;
    }
}

static void mark_packets(struct segment *segment)
{
    const uint64_t rewritten = (segment->drops_outcomes ? BIT(PACKET_TNT) : 0) | BIT(PACKET_MODE_EXEC) |
                               BIT(PACKET_MWAIT) | BIT(PACKET_PWRE) | BIT(PACKET_EXSTOP) | BIT(PACKET_BBP) |
                               BIT(PACKET_BIP) | BIT(PACKET_BEP) | BIT(PACKET_CFE) | BIT(PACKET_EVD) |
                               BIT(PACKET_TRIG);

    size_t position = 0, open_mode = 0;
    uint64_t seen = 0;
    struct packet packet;
    while (position < segment->reader.size &&
           packet_read(&segment->reader, position, &packet) == PACKET_WHOLE) {
        segment->marks.items[position] = (uint8_t)packet.type;
        seen |= BIT(packet.type);
        /* A MODE.Exec that is followed by a FUP reports a change of the interrupt flag there. */
        if (UNLIKELY(open_mode) && !(TIMING_MARKS & BIT(packet.type))) {
            if (packet.type == PACKET_FUP)
                put_stand_in(segment, open_mode, true);
            open_mode = 0;
        }
        if (UNLIKELY(rewritten & BIT(packet.type) || packet.spoilt)) {
            rewrite(segment, position, &packet);
            if (packet.type == PACKET_MODE_EXEC && position >= segment->header.size)
                open_mode = position;
        }
        position += packet.size;
    }
    segment->size = position;
    memcpy(segment->copy.items + position, sentinel, sizeof sentinel);
    segment->has_overflow = seen & BIT(PACKET_OVF);
    segment->has_time = seen & BIT(PACKET_TSC);
}

bool segment_prepare(struct segment *segment, const struct pt_config *config, uint64_t offset,
                     const uint8_t *bytes, size_t size)
{
    segment->reader.item_size = 0;
    if (!ARRAY_RESERVE(segment->copy, size + STREAM_SLACK) || !ARRAY_RESERVE(segment->marks, size) ||
        !packet_reader_open(&segment->reader, config, bytes, size))
        return false;
    segment->offset = offset;
    segment->bytes = bytes;

    segment->header = read_header(&segment->reader);
    memcpy(segment->copy.items, bytes, size);
    memset(segment->marks.items, PACKET_PAD, size);
    segment->reader.item_size = 0;
    mark_packets(segment);
    return true;
}

struct packet segment_packet_at(struct segment *segment, size_t position)
{
    struct packet packet = {.type = PACKET_PAD, .size = 1};
    segment->reader.item_size = 0;
    packet_read(&segment->reader, position, &packet);
    return packet;
}

void segment_free(struct segment *segment)
{
    free(segment->copy.items);
    free(segment->marks.items);
    packet_reader_close(&segment->reader);
}
