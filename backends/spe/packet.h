/* SPE packets. A header of one or two bytes gives the payload's size, whether or not its type is known. */
#ifndef SPE_PACKET_H
#define SPE_PACKET_H

#include "base/common.h"

/* A packet's slot in a record. Addresses and counters have one for each index up to 7. */
enum slot {
    SLOT_PC,
    SLOT_TARGET,
    SLOT_VA,
    SLOT_PA,
    SLOT_PBT,
    SLOT_TOTAL = 8,
    SLOT_ISSUE,
    SLOT_XLAT,
    SLOT_COUNTER6 = SLOT_TOTAL + 6, /* each CPU defines these two for itself */
    SLOT_COUNTER7,
    SLOT_CONTEXT = 16, /* EL1, then EL2 and two reserved */
    SLOT_OPERATION = 20,
    SLOT_EVENTS,
    SLOT_SOURCE,
    SLOT_TIMESTAMP,
    SLOT_END,
    SLOT_COUNT,
    /* These may come any number of times. */
    SLOT_PAD = SLOT_COUNT,
    SLOT_ALIGNMENT,
    SLOT_FAR_ADDRESS, /* with an index past 7 */
    SLOT_FAR_COUNTER,
    SLOT_UNKNOWN,
    SLOT_EXTENDED, /* only in the table: the next byte tells */
};

enum { MAX_PACKET_SIZE = 16 };

#define TERMINATORS (BIT(SLOT_TIMESTAMP) | BIT(SLOT_END))

struct spe_packet {
    enum slot slot;
    unsigned size;
    unsigned index; /* of an address or counter; an operation's class */
    uint64_t payload;
};

extern const uint8_t spe_slot_of_header[256];

static ALWAYS_INLINE unsigned spe_payload_size(uint8_t header)
{
    return header < 0x40 ? 0 : 1U << (header >> 4 & 3);
}

struct spe_packet spe_read_extended(const uint8_t *bytes, uint64_t offset);

/* Reads MAX_PACKET_SIZE bytes; the caller checks that `size` of them are trace. A pad is one byte. */
static ALWAYS_INLINE struct spe_packet spe_read_packet(const uint8_t *bytes, uint64_t offset)
{
    static const uint64_t masks[] = {0, 0xff, 0xffff, 0, 0xffffffff, 0, 0, 0, UINT64_MAX};
    enum slot slot = spe_slot_of_header[bytes[0]];
    if (UNLIKELY(slot == SLOT_EXTENDED))
        return spe_read_extended(bytes, offset);
    unsigned payload_size = spe_payload_size(bytes[0]);
    return (struct spe_packet){slot, 1 + payload_size, bytes[0] & 7U,
                               load_le(bytes + 1, 8) & masks[payload_size]};
}

/* How many zeros lead these 16 bytes. */
static ALWAYS_INLINE unsigned spe_leading_zeros(const uint8_t *bytes)
{
    uint64_t first = load_le(bytes, 8), second = load_le(bytes + 8, 8);
    return first    ? (unsigned)__builtin_ctzll(first) / 8
           : second ? 8 + (unsigned)__builtin_ctzll(second) / 8
                    : 16;
}

/* The parts of an address payload. */
static inline uint64_t spe_address(uint64_t payload)
{
    return bit_field(payload, 0, 56);
}

static inline uint64_t spe_exception_level(uint64_t payload)
{
    return bit_field(payload, 61, 2);
}

/* Together with the non-secure bit, it tells Realm and Root from Non-secure and Secure. */
static inline uint64_t spe_realm_extension(uint64_t payload)
{
    return bit_field(payload, 60, 1);
}

static inline uint64_t spe_non_secure(uint64_t payload)
{
    return payload >> 63;
}

#endif
