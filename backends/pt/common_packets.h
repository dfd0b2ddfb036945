/* The fast path for packets: those that make up nearly all of a trace are read here, and libipt reads the
 * rest. Each call may look at the 16 bytes from `bytes`, even past the end of the trace, so the caller must
 * check the size that comes back. A packet that is malformed in any way is left to the library. */
#ifndef PT_COMMON_PACKETS_H
#define PT_COMMON_PACKETS_H

#include "backends/pt/packet.h"

enum { OVF_WORD = 0xf302 };

/* How many PAD packets start at `bytes`, up to 8. */
static ALWAYS_INLINE unsigned count_padding(const uint8_t *bytes)
{
    uint64_t word = load_le(bytes, 8);
    return word ? (unsigned)__builtin_ctzll(word) / 8 : 8;
}

static ALWAYS_INLINE bool is_cyc(uint8_t first_byte)
{
    return (first_byte & 3) == 3;
}

static ALWAYS_INLINE bool read_cyc(const uint8_t *bytes, struct packet *packet)
{
    *packet = (struct packet){.type = PACKET_CYC, .size = 1, .value = bytes[0] >> 3};
    for (bool goes_on = bytes[0] & 4; goes_on; goes_on = bytes[packet->size++] & 1) {
        /* A byte that could start an OVF may be erratum SKD007. */
        if (packet->size == 8 || load_le(bytes + packet->size, 2) == OVF_WORD)
            return false;
        packet->value |= (uint64_t)(bytes[packet->size] >> 1) << (7 * packet->size - 2);
    }
    return true;
}

static ALWAYS_INLINE bool read_ip_packet(const uint8_t *bytes, enum packet_type type, struct packet *packet)
{
    unsigned size = ip_packet_size(bytes);
    *packet = (struct packet){type, (uint8_t)size, false, load_le(bytes + 1, 8) & low_bits(8 * (size - 1))};
    return size;
}

static ALWAYS_INLINE bool is_packet(struct packet *packet, enum packet_type type, uint8_t size,
                                    uint64_t value)
{
    *packet = (struct packet){type, size, false, value};
    return true;
}

static ALWAYS_INLINE bool read_common_extended(const uint8_t *bytes, struct packet *packet)
{
    switch (bytes[1]) {
    case 0x82:
        return load_le(bytes, 8) == PSB_WORD && load_le(bytes + 8, 8) == PSB_WORD &&
               is_packet(packet, PACKET_PSB, PSB_SIZE, 0);
    case 0x23:
        return is_packet(packet, PACKET_PSBEND, 2, 0);
    case 0x03:
        return is_packet(packet, PACKET_CBR, 4, 0);
    case 0x43:
        return is_packet(packet, PACKET_PIP, 8, 0);
    case 0xc8:
        return is_packet(packet, PACKET_VMCS, 7, 0);
    case 0x73:
        return !bytes[4] && bytes[6] < 2 && is_packet(packet, PACKET_TMA, 7, 0);
    case 0xa3:
        return load_le(bytes + 2, 6) > 1 && is_packet(packet, PACKET_TNT, 8, load_le(bytes + 2, 6));
    default:
        return false;
    }
}

/* False if the bytes do not start a common packet. */
static ALWAYS_INLINE bool read_common_packet(const uint8_t *bytes, struct packet *packet)
{
    if (is_short_tnt(*bytes))
        return is_packet(packet, *bytes ? PACKET_TNT : PACKET_PAD, 1, *bytes >> 1);
    if (is_cyc(*bytes))
        return read_cyc(bytes, packet);
    switch (*bytes) {
    case OPCODE_EXTENDED:
        return read_common_extended(bytes, packet);
    case OPCODE_TSC:
        return is_packet(packet, PACKET_TSC, 8, load_le(bytes, 8) >> 8);
    case OPCODE_MTC:
        return is_packet(packet, PACKET_MTC, 2, 0);
    case OPCODE_MODE:
        return bytes[1] >> 5 <= 1 && (bytes[1] & 3) != 3 &&
               is_packet(packet, bytes[1] >> 5 ? PACKET_MODE_TSX : PACKET_MODE_EXEC, 2, 0);
    default:
        break;
    }
    switch (*bytes & OPCODE_IP_MASK) {
    case OPCODE_TIP:
        return read_ip_packet(bytes, PACKET_TIP, packet);
    case OPCODE_TIP_PGE:
        return read_ip_packet(bytes, PACKET_TIP_PGE, packet);
    case OPCODE_TIP_PGD:
        return read_ip_packet(bytes, PACKET_TIP_PGD, packet);
    case OPCODE_FUP:
        return read_ip_packet(bytes, PACKET_FUP, packet);
    default:
        return false;
    }
}

#endif
