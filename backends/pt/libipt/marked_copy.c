#include "backends/pt/libipt/marked_copy.h"

enum { ONE_OUTCOME = 0x04 };

static const uint8_t sentinel[SENTINEL_SIZE] = {0x02, 0x83};

static void put_stand_in(struct marked_copy *copy, size_t position, bool binds_fup)
{
    copy->bytes.items[position] = 0x02;
    copy->bytes.items[position + 1] = binds_fup ? 0xe2 : 0x62;
    copy->marks.items[position] = binds_fup ? MARK_BOUND_STAND_IN : MARK_STAND_IN;
}

static void rewrite(struct marked_copy *copy, size_t position, const struct packet *packet, bool in_header)
{
    const uint8_t *bytes = copy->reader.bytes + position;
    memset(copy->bytes.items + position, 0, packet->size);
    if (packet->type == PACKET_TNT)
        copy->bytes.items[position] = ONE_OUTCOME;
    if (in_header || packet->spoilt)
        return;
    switch (packet->type) {
    case PACKET_MODE_EXEC:
    case PACKET_MWAIT:
    case PACKET_PWRE:
        put_stand_in(copy, position, false);
        break;
    case PACKET_EXSTOP:
    case PACKET_BEP:
    case PACKET_CFE:
    case PACKET_TRIG:
        put_stand_in(copy, position, packet_field(packet->type, FIELD_BINDS_FUP, bytes, packet->size));
        break;
    default:
        break;
    }
}

static void mark_packets(struct marked_copy *copy, size_t header_size)
{
    const uint64_t rewritten = BIT(PACKET_TNT) | BIT(PACKET_MODE_EXEC) | BIT(PACKET_MWAIT) |
                               BIT(PACKET_PWRE) | BIT(PACKET_EXSTOP) | BIT(PACKET_BBP) | BIT(PACKET_BIP) |
                               BIT(PACKET_BEP) | BIT(PACKET_CFE) | BIT(PACKET_EVD) | BIT(PACKET_TRIG);
    size_t position = 0, open_mode = 0;
    struct packet packet;
    while (position < copy->reader.size && packet_read(&copy->reader, position, &packet) == PACKET_WHOLE) {
        copy->marks.items[position] = packet.spoilt ? PACKET_PAD : (uint8_t)packet.type;
        /* A MODE.Exec that is followed by a FUP reports a change of the interrupt flag there. */
        if (UNLIKELY(open_mode) && !(TIMING_PACKETS & BIT(packet.type))) {
            if (packet.type == PACKET_FUP)
                put_stand_in(copy, open_mode, true);
            open_mode = 0;
        }
        if (rewritten & BIT(packet.type) || packet.spoilt) {
            rewrite(copy, position, &packet, position < header_size);
            if (packet.type == PACKET_MODE_EXEC && position >= header_size)
                open_mode = position;
        }
        position += packet.size;
    }
    copy->size = position;
    memcpy(copy->bytes.items + position, sentinel, sizeof sentinel);
}

bool marked_copy_make(struct marked_copy *copy, const struct segment *segment)
{
    if (!ARRAY_RESERVE(copy->bytes, segment->size + STREAM_SLACK) ||
        !ARRAY_RESERVE(copy->marks, segment->size))
        return false;
    packet_reader_close(&copy->reader);
    packet_reader_open(&copy->reader, segment->bytes, segment->size);
    memcpy(copy->bytes.items, segment->bytes, segment->size);
    memset(copy->marks.items, PACKET_PAD, segment->size);
    mark_packets(copy, segment->header->size);
    return true;
}

struct packet marked_copy_packet(struct marked_copy *copy, size_t position)
{
    struct packet packet = {.type = PACKET_PAD, .size = 1};
    copy->reader.item_size = 0;
    packet_read(&copy->reader, position, &packet);
    return packet;
}

void marked_copy_free(struct marked_copy *copy)
{
    free(copy->bytes.items);
    free(copy->marks.items);
    packet_reader_close(&copy->reader);
}
