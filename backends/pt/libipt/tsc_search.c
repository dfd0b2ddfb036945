#include "backends/pt/libipt/tsc_search.h"

uint64_t tsc_search_next(struct tsc_search *search, struct library *library, const struct segment *segment,
                         size_t position, uint64_t tsc)
{
    if (!search->position)
        *search = (struct tsc_search){segment->header->size, segment->header->timing};
    const uint64_t timed =
        BIT(PACKET_TSC) | BIT(PACKET_TMA) | BIT(PACKET_MTC) | BIT(PACKET_CYC) | BIT(PACKET_CBR);
    struct packet_reader reader = {library, segment->bytes, segment->size, .decoder = NULL};
    struct packet packet;
    bool is_later;
    while (!(is_later =
                 search->position > position && search->timing.tsc > tsc && search->timing.tsc != NO_TSC) &&
           search->position < segment->size) {
        if (packet_read(&reader, search->position, &packet) != PACKET_WHOLE) {
            search->position = segment->size;
            break;
        }
        if (timed & BIT(packet.type))
            timing_take(&search->timing, &packet, segment->bytes + search->position, false);
        search->position += packet.size;
    }
    packet_reader_close(&reader);
    return is_later ? search->timing.tsc : segment->next ? segment->next->tsc : NO_TSC;
}
