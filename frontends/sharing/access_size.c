/* The groups and fields are those of the Arm Architecture Reference Manual's index of A64 encodings. */
#include "sharing/access_size.h"

#include "base/common.h"

static unsigned bits(uint32_t instruction, unsigned lowest, unsigned width)
{
    return (unsigned)bit_field(instruction, lowest, width);
}

/* LD1 to LD4 and their stores. */
static unsigned structure_size(uint32_t instruction)
{
    static const uint8_t registers[16] = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
    if (!bits(instruction, 24, 1))
        return registers[bits(instruction, 12, 4)] * (8U << bits(instruction, 30, 1));
    unsigned elements = 1 + (bits(instruction, 13, 1) << 1 | bits(instruction, 21, 1));
    unsigned scale = bits(instruction, 14, 2), size = bits(instruction, 10, 2);
    return elements << (scale == 3 ? size : scale == 2 ? 2 + (size & 1) : scale);
}

/* Exclusive, ordered and compare-and-swap. */
static unsigned exclusive_size(uint32_t instruction)
{
    bool is_pair = !bits(instruction, 23, 1) && bits(instruction, 21, 1);
    return is_pair ? 8U << bits(instruction, 30, 1) : 1U << bits(instruction, 30, 2);
}

static unsigned pair_size(uint32_t instruction)
{
    unsigned size = bits(instruction, 30, 2);
    if (bits(instruction, 26, 1))
        return size < 3 ? 8U << size : 32;
    bool stores_tag = size == 1 && !bits(instruction, 22, 1); /* STGP */
    return size >= 2 || stores_tag ? 16 : 8;
}

static unsigned register_size(uint32_t instruction)
{
    unsigned size = bits(instruction, 30, 2);
    if (bits(instruction, 26, 1))
        return bits(instruction, 23, 1) ? 16 : 1U << size;
    bool is_extended = !bits(instruction, 24, 1) && bits(instruction, 21, 1);
    if (is_extended && bits(instruction, 10, 2) != 2) { /* an atomic, or LDRAA */
        bool is_of_64_bytes = (instruction & 0xffe08c00) == 0xf8208000 && bits(instruction, 12, 2);
        return is_of_64_bytes ? 64 : 1U << size;
    }
    return size == 3 && bits(instruction, 23, 1) ? 0 : 1U << size; /* 0 for a prefetch */
}

unsigned a64_access_size(uint32_t instruction)
{
    static const uint8_t literal_sizes[2][4] = {{4, 8, 4, 0}, {4, 8, 16, 0}};
    if ((instruction & 0xbe000000) == 0x0c000000)
        return structure_size(instruction);
    if ((instruction & 0x3f000000) == 0x08000000)
        return exclusive_size(instruction);
    if ((instruction & 0x3b000000) == 0x18000000)
        return literal_sizes[bits(instruction, 26, 1)][bits(instruction, 30, 2)];
    if ((instruction & 0x3f200c00) == 0x19000000) /* LDAPUR and STLUR */
        return 1U << bits(instruction, 30, 2);
    if ((instruction & 0x3a000000) == 0x28000000)
        return pair_size(instruction);
    return (instruction & 0x3a000000) == 0x38000000 ? register_size(instruction) : 0;
}
