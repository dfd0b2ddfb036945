#include "backends/pt/libipt/scout.h"

uint64_t scout_next_tsc(struct scout *scout, struct library *library, const struct segment *segment,
                        size_t position, uint64_t tsc)
{
    if (!scout->position)
        *scout = (struct scout){segment->header->size, segment->header->timing};
    const uint64_t timed =
        BIT(PACKET_TSC) | BIT(PACKET_TMA) | BIT(PACKET_MTC) | BIT(PACKET_CYC) | BIT(PACKET_CBR);
    struct packet_reader reader = {library, segment->bytes, segment->size, .decoder = NULL};
    struct packet packet;
    bool is_later;
    while (
        !(is_later = scout->position > position && scout->timing.tsc > tsc && scout->timing.tsc != NO_TSC) &&
        scout->position < segment->size) {
        if (packet_read(&reader, scout->position, &packet) != PACKET_WHOLE) {
            scout->position = segment->size;
            break;
        }
        if (timed & BIT(packet.type))
            timing_take(&scout->timing, &packet, segment->bytes + scout->position, false);
        scout->position += packet.size;
    }
    packet_reader_close(&reader);
    return is_later ? scout->timing.tsc : segment->next ? segment->next->tsc : NO_TSC;
}
