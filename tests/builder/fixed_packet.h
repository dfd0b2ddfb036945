/* Packets of a fixed length, declared as data: an opcode with fields laid over it. */
#ifndef FIXTURE_FIXED_PACKET_H
#define FIXTURE_FIXED_PACKET_H

#include "builder.h"

struct fx_bit_field {
    const char *key;
    unsigned first_bit; /* Counted through the whole packet, from bit 0 of its first byte. */
    unsigned width;
};

/* A one-bit field is a flag. The first field's key may be left out. */
struct fx_fixed_packet {
    size_t size;
    uint8_t opcode[3];
    struct fx_bit_field fields[4];
};

void fx_write_fixed_packet(struct fx_builder *builder);

#define FX_FIXED_PACKET(name, ...)                                                                           \
    {                                                                                                        \
        name, fx_write_fixed_packet, &(const struct fx_fixed_packet)                                         \
        {                                                                                                    \
            .size = __VA_ARGS__                                                                              \
        }                                                                                                    \
    }

#endif
