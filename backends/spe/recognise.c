#include "backends/spe/recognise.h"

#include "backends/spe/packet.h"

/* SPE has no magic. But other bytes do not form several whole records in a row, nor records alone. */
bool spe_recognises(const uint8_t *bytes, size_t size)
{
    enum { CONVINCING_RECORDS = 4 };
    const uint64_t essential = BIT(SLOT_PC) | BIT(SLOT_OPERATION) | BIT(SLOT_EVENTS);
    uint64_t slots = 0;
    unsigned records = 0, in_a_row = 0;
    for (size_t at = 0; at < size && in_a_row < CONVINCING_RECORDS;) {
        struct spe_packet packet = spe_read_packet(bytes + at, at);
        at += packet.size;
        bool repeats = slots & BIT(packet.slot) & low_bits(SLOT_COUNT);
        slots |= BIT(repeats ? SLOT_UNKNOWN : packet.slot);
        if (!(slots & TERMINATORS))
            continue;
        records++;
        in_a_row = (slots & (essential | BIT(SLOT_UNKNOWN))) == essential ? in_a_row + 1 : 0;
        slots = 0;
    }
    return in_a_row == CONVINCING_RECORDS || (records && in_a_row == records && !(slots & BIT(SLOT_UNKNOWN)));
}
