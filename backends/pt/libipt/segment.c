#include "backends/pt/libipt/segment.h"

/* False if the packet has no place in a usual header. */
static ALWAYS_INLINE bool take_packet(struct segment_header *header, const struct packet *packet,
                                      const uint8_t *bytes)
{
    switch (packet->type) {
    case PACKET_FUP:
        if (ip_form_of(bytes) != IP_NONE)
            header->ip = expand_ip(bytes, 0);
        return true;
    case PACKET_MODE_EXEC:
        header->mode_bits = exec_mode_bits(bytes);
        return true;
    case PACKET_PIP:
        header->in_guest = bytes[2] & 1;
        return true;
    case PACKET_PSB:
    case PACKET_MODE_TSX:
    case PACKET_VMCS:
        return true;
    case PACKET_TSC:
        header->tsc = packet->value;
        break;
    case PACKET_CBR:
        header->cbr = bytes[2];
        break;
    case PACKET_CYC:
        header->cycles += packet->value;
        break;
    case PACKET_TMA:
    case PACKET_MTC:
        break;
    default:
        return false;
    }
    return timing_take(&header->timing, packet, bytes, true);
}

void segment_read_header(struct segment_header *header, struct library *library, const uint8_t *bytes,
                         size_t size)
{
    *header = (struct segment_header){
        .tsc = NO_TSC,
        .ip = NO_ADDRESS,
        .timing = timing_at_psb(library->setup, library->config.errata.skl168),
    };
    struct packet_reader reader = {library, bytes, size, .decoder = NULL};
    struct packet packet;
    uint64_t seen = 0;
    bool is_usual = true, is_ended = false;
    size_t position = 0;
    while (position < size && packet_read(&reader, position, &packet) == PACKET_WHOLE) {
        is_ended = packet.type == PACKET_PSBEND || packet.type == PACKET_OVF;
        if (is_ended) {
            header->is_usual = is_usual && packet.type == PACKET_PSBEND;
            break;
        }
        is_usual &= take_packet(header, &packet, bytes + position) && !(seen & BIT(packet.type));
        seen |= BIT(packet.type) & ~TIMING_PACKETS;
        position += packet.size;
        while (!bytes[position] && position < size)
            position += count_padding(bytes + position);
    }
    header->size = min_u64(position, size);
    if (!is_ended)
        header->ip = NO_ADDRESS;
    packet_reader_close(&reader);
}

bool segment_is_idle(const struct segment *segment)
{
    if (!segment->header->is_usual || segment->header->ip != NO_ADDRESS)
        return false;
    size_t position = segment->header->size + PSBEND_SIZE;
    while (position < segment->size && !segment->bytes[position])
        position += count_padding(segment->bytes + position);
    return position >= segment->size;
}
