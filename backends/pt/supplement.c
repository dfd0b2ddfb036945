/* Event Trace, trigger and PEBS block packets, from the layouts in Intel's manual. */
#include "backends/pt/packet.h"

enum extended_opcode {
    EXTENDED_CFE = 0x13,
    EXTENDED_BEP = 0x33,
    EXTENDED_EVD = 0x53,
    EXTENDED_BBP = 0x63,
    EXTENDED_BEP_IP = 0xb3,
};

enum { BIP_MASK = 7, BIP_BITS = 4, TRIG_HAS_COUNT = 0x40, BBP_SMALL_ITEMS = 0x80 };

static bool found(struct packet *packet, enum packet_type type, unsigned size)
{
    *packet = (struct packet){.type = type, .size = (uint8_t)size};
    return true;
}

bool supplement_decode(const uint8_t *bytes, size_t size, unsigned item_size, struct packet *packet)
{
    uint8_t second = size > 1 ? bytes[1] : 0;
    /* Outside a block the same byte is a TNT. */
    if (item_size && (bytes[0] & BIP_MASK) == BIP_BITS)
        return found(packet, PACKET_BIP, 1 + item_size);
    if (bytes[0] == OPCODE_TRIG)
        return found(packet, PACKET_TRIG, second & TRIG_HAS_COUNT ? 5 : 3);
    if (bytes[0] != OPCODE_EXTENDED)
        return false;
    switch (second) {
    case EXTENDED_CFE:
        return found(packet, PACKET_CFE, 4);
    case EXTENDED_EVD:
        return found(packet, PACKET_EVD, 11);
    case EXTENDED_BBP:
        return found(packet, PACKET_BBP, 3);
    case EXTENDED_BEP:
    case EXTENDED_BEP_IP:
        return found(packet, PACKET_BEP, 2);
    default:
        return false;
    }
}

unsigned supplement_item_size(unsigned item_size, const struct packet *packet, const uint8_t *bytes)
{
    static const uint64_t allowed_in_block =
        BIT(PACKET_BIP) | BIT(PACKET_PAD) | BIT(PACKET_FUP) | BIT(PACKET_CYC) | BIT(PACKET_MTC) |
        BIT(PACKET_TSC) | BIT(PACKET_TMA) | BIT(PACKET_CBR) | BIT(PACKET_MNT) | BIT(PACKET_EXSTOP) |
        BIT(PACKET_PWRE) | BIT(PACKET_PWRX) | BIT(PACKET_TRIG);
    if (packet->type == PACKET_BBP)
        return bytes[2] & BBP_SMALL_ITEMS ? 4 : 8;
    return allowed_in_block & BIT(packet->type) ? item_size : 0;
}
