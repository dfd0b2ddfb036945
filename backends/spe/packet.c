#include "backends/spe/packet.h"

/* clang-format off */
#define EIGHT_FROM(slot) (slot), (slot) + 1, (slot) + 2, (slot) + 3, (slot) + 4, (slot) + 5, (slot) + 6, (slot) + 7
#define U SLOT_UNKNOWN
#define U4 U, U, U, U
#define U8 U4, U4
#define U16 U8, U8
#define X4 SLOT_EXTENDED, SLOT_EXTENDED, SLOT_EXTENDED, SLOT_EXTENDED

const uint8_t spe_slot_of_header[256] = {
    /* 00 */ SLOT_PAD, SLOT_END, U, U, U4, U8, U16,
    /* 20 */ X4, X4, X4, X4, X4, X4, X4, X4,
    /* 40 */ U, U, SLOT_EVENTS, SLOT_SOURCE, U4, SLOT_OPERATION, SLOT_OPERATION, SLOT_OPERATION, SLOT_OPERATION, U4,
    /* 50 */ U, U, SLOT_EVENTS, SLOT_SOURCE, U4, U8,
    /* 60 */ U, U, SLOT_EVENTS, SLOT_SOURCE, SLOT_CONTEXT, SLOT_CONTEXT + 1, SLOT_CONTEXT + 2, SLOT_CONTEXT + 3, U8,
    /* 70 */ U, SLOT_TIMESTAMP, SLOT_EVENTS, SLOT_SOURCE, U4, U8,
    /* 80 */ U16, U8, EIGHT_FROM(SLOT_TOTAL),
    /* a0 */ U16, EIGHT_FROM(SLOT_PC), U8,
    /* c0 */ U16, U16, U16, U16,
};
/* clang-format on */

struct spe_packet spe_read_extended(const uint8_t *bytes, uint64_t offset)
{
    unsigned payload_size = spe_payload_size(bytes[1]), slot = spe_slot_of_header[bytes[1]];
    struct spe_packet packet = {SLOT_UNKNOWN, 2 + payload_size, (bytes[0] & 3U) * 8 + (bytes[1] & 7U),
                                load_le(bytes + 2, payload_size)};
    if (bytes[0] > 0x23)
        return packet;
    if (slot == SLOT_PAD) {
        unsigned alignment = 2U << (bytes[0] & 3);
        packet.slot = SLOT_ALIGNMENT;
        packet.size = alignment - (unsigned)(offset % alignment);
    } else if (slot < SLOT_CONTEXT) {
        packet.slot = packet.index < 8 ? slot : slot < SLOT_TOTAL ? SLOT_FAR_ADDRESS : SLOT_FAR_COUNTER;
    }
    return packet;
}
