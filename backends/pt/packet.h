/* The packets, and where their fields lie. */
#ifndef PT_PACKET_H
#define PT_PACKET_H

#include "core/model/kinds.h"

enum packet_type {
    PACKET_PAD,
    PACKET_TNT,
    PACKET_TIP,
    PACKET_TIP_PGE,
    PACKET_TIP_PGD,
    PACKET_FUP,
    PACKET_CYC,
    PACKET_MTC,
    PACKET_TSC,
    PACKET_TMA,
    PACKET_CBR,
    PACKET_PSB,
    PACKET_PSBEND,
    PACKET_OVF,
    PACKET_STOP,
    PACKET_MODE_EXEC,
    PACKET_MODE_TSX,
    PACKET_PIP,
    PACKET_VMCS,
    PACKET_MNT,
    PACKET_PTWRITE,
    PACKET_EXSTOP,
    PACKET_MWAIT,
    PACKET_PWRE,
    PACKET_PWRX,
    PACKET_BBP,
    PACKET_BIP,
    PACKET_BEP,
    PACKET_CFE,
    PACKET_EVD,
    PACKET_TRIG,
    PACKET_TYPES,
};

enum { MAX_PACKET_SIZE = 16, MAX_PACKET_FIELDS = 5 };

/* Indexes of the fields that decoding reads. A packet that can bind a FUP has that bit first. */
enum { FIELD_BINDS_FUP };
enum { TNT_BITS, TNT_COUNT };
enum { IP_PAYLOAD, IP_ADDRESS };
enum { MODE_IF, MODE_BITS };
enum { PIP_PAYLOAD, PIP_NON_ROOT };
enum { MWAIT_HINTS = 1, MWAIT_EXTENSIONS };
enum { PWRE_PAYLOAD, PWRE_HW, PWRE_STATE, PWRE_SUB_STATE };
enum { BBP_ITEM_SIZE, BBP_TYPE };
enum { CFE_TYPE = 1, CFE_VECTOR };
enum { EVD_TYPE, EVD_PAYLOAD };
enum { TRIG_MULTIPLE = 1, TRIG_TRIGGERS, TRIG_COUNT };

struct packet {
    enum packet_type type;
    uint8_t size;
    bool spoilt;    /* by an erratum: it has a length, and no value */
    uint64_t value; /* of a TNT, with a 1 above its bits; of an IP packet, as compressed; of CYC and TSC */
};

/* Bits of the 8 bytes from `first_byte`. A width of 0 is a field that is not a plain run of bits. */
struct bit_run {
    uint8_t first_byte, lowest_bit, width;
};

extern const struct td_kind packet_kinds[PACKET_TYPES];
extern const struct bit_run packet_layouts[PACKET_TYPES][MAX_PACKET_FIELDS];

/* A field that the packet ends in is cut to the packet's size. It reads up to 8 bytes past the packet. */
static inline uint64_t packet_field(enum packet_type type, unsigned field, const uint8_t *bytes, size_t size)
{
    struct bit_run run = packet_layouts[type][field];
    uint64_t word = load_le(bytes + run.first_byte, 8) & low_bits(8 * (unsigned)(size - run.first_byte));
    return bit_field(word, run.lowest_bit, run.width);
}

/* Or a PAD. */
static inline bool is_short_tnt(uint8_t first_byte)
{
    return !(first_byte & 1) && first_byte != 2;
}

static inline unsigned tnt_count(uint64_t value)
{
    return 63 - (unsigned)__builtin_clzll(value | 1);
}

/* How much of the address an IP packet carries. */
enum ip_form { IP_NONE, IP_LOW_16, IP_LOW_32, IP_SIGNED_48, IP_LOW_48, IP_FULL = 6 };

static inline enum ip_form ip_form_of(const uint8_t *bytes)
{
    return (enum ip_form)(bytes[0] >> 5);
}

static inline uint64_t expand_ip(const struct packet *packet, const uint8_t *bytes, uint64_t last_ip)
{
    uint64_t upper = ~low_bits(8 * (packet->size - 1U));
    if (ip_form_of(bytes) == IP_SIGNED_48)
        last_ip = packet->value & BIT(47) ? upper : 0;
    return (last_ip & upper) | packet->value;
}

/* 16, 32 or 64, or 0 for the reserved encoding. */
static inline unsigned exec_mode_bits(const uint8_t *bytes)
{
    static const uint8_t bits[] = {16, 64, 32, 0};
    return bits[bytes[1] & 3];
}

enum { OPCODE_EXTENDED = 0x02, OPCODE_TRIG = 0xd9 };

static inline bool supplement_may_apply(uint8_t first_byte, unsigned item_size)
{
    return item_size || first_byte == OPCODE_EXTENDED || first_byte == OPCODE_TRIG;
}

/* The packets that libipt, or some release of it, does not know or takes for another. `item_size` is that of
 * the open block of items, or 0. False if the bytes start none of them. The packet may be longer than
 * `size`, which is at least 1. */
bool supplement_decode(const uint8_t *bytes, size_t size, unsigned item_size, struct packet *packet);

/* The item size of the block that is open after a packet. */
unsigned supplement_item_size(unsigned item_size, const struct packet *packet, const uint8_t *bytes);

#endif
