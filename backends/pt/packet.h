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

enum { PSB_SIZE = 16, PSBEND_SIZE = 2, MAX_PACKET_SIZE = PSB_SIZE, MAX_PACKET_FIELDS = 5 };

/* Each half of a PSB. */
#define PSB_WORD UINT64_C(0x8202820282028202)

/* Indexes of the fields that decoding reads. A packet that can bind a FUP has that bit first. */
enum { FIELD_BINDS_FUP };
enum { TNT_BITS, TNT_COUNT };
enum { IP_PAYLOAD, IP_ADDRESS };
enum { TMA_CRYSTAL, TMA_FAST_COUNTER };
enum { CBR_RATIO = 1 };
enum { MODE_IF, MODE_BITS };
enum { TSX_ABORTED, TSX_INSIDE };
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

/* Also true of a PAD, which looks like a TNT without its stop bit. */
static inline bool is_short_tnt(uint8_t first_byte)
{
    return !(first_byte & 1) && first_byte != 2;
}

static inline unsigned tnt_count(uint64_t value)
{
    return 63 - (unsigned)__builtin_clzll(value | 1);
}

/* Outcomes lie under a leading 1, with the oldest the highest. */
enum { NO_OUTCOMES = 1 };

static inline bool is_full_tnt(uint64_t outcomes)
{
    return tnt_count(outcomes) == 6 || tnt_count(outcomes) == 47;
}

static inline bool oldest_outcome(uint64_t outcomes)
{
    return outcomes >> (tnt_count(outcomes) - 1) & 1;
}

/* The newest `count` of them. */
static inline uint64_t newest_outcomes(uint64_t outcomes, unsigned count)
{
    return BIT(count) | (outcomes & (BIT(count) - 1));
}

static inline uint64_t later_outcomes(uint64_t outcomes)
{
    return newest_outcomes(outcomes, tnt_count(outcomes) - 1);
}

/* How much of the address an IP packet carries. */
enum ip_form { IP_NONE, IP_LOW_16, IP_LOW_32, IP_SIGNED_48, IP_LOW_48, IP_FULL = 6 };

static inline enum ip_form ip_form_of(const uint8_t *bytes)
{
    return (enum ip_form)(bytes[0] >> 5);
}

/* Of the whole packet; 0 for a reserved form. */
static inline unsigned ip_packet_size(const uint8_t *bytes)
{
    return 0x09077531U >> 4 * ip_form_of(bytes) & 15;
}

static inline uint64_t sign_extend_ip(uint64_t payload)
{
    return (uint64_t)((int64_t)(payload << 16) >> 16);
}

/* The whole address, or `last_ip` if the packet has none. It reads 9 bytes. The form is hard to predict, so
 * there is no branch on it. */
static inline uint64_t expand_ip(const uint8_t *bytes, uint64_t last_ip)
{
    static const uint64_t replaced[8] = {[IP_LOW_16] = UINT16_MAX,
                                         [IP_LOW_32] = UINT32_MAX,
                                         [IP_SIGNED_48] = UINT64_MAX,
                                         [IP_LOW_48] = UINT64_MAX >> 16,
                                         [IP_FULL] = UINT64_MAX};
    uint64_t payload = load_le(bytes + 1, 8);
    if (LIKELY(ip_form_of(bytes) != IP_FULL))
        payload = sign_extend_ip(payload);
    return last_ip ^ ((last_ip ^ payload) & replaced[ip_form_of(bytes)]);
}

/* 16, 32 or 64, or 0 for the reserved encoding. */
static inline unsigned exec_mode_bits(const uint8_t *bytes)
{
    static const uint8_t bits[] = {16, 64, 32, 0};
    return bits[bytes[1] & 3];
}

enum opcode {
    OPCODE_EXTENDED = 0x02,
    OPCODE_TSC = 0x19,
    OPCODE_MTC = 0x59,
    OPCODE_MODE = 0x99,
    OPCODE_TRIG = 0xd9,
    /* The low five bits of an IP packet. */
    OPCODE_IP_MASK = 0x1f,
    OPCODE_TIP_PGD = 0x01,
    OPCODE_TIP = 0x0d,
    OPCODE_TIP_PGE = 0x11,
    OPCODE_FUP = 0x1d,
};

/* What may come between any two packets, as a set of types. */
#define TIMING_PACKETS                                                                                       \
    (BIT(PACKET_PAD) | BIT(PACKET_CYC) | BIT(PACKET_MTC) | BIT(PACKET_TSC) | BIT(PACKET_TMA))

#define NO_TSC UINT64_MAX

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
