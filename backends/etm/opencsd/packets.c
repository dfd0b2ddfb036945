#include "backends/etm/opencsd/packets.h"

#include <stdio.h>

char *append_partial_address(char *out, uint64_t value)
{
    int valid = (int)bit_field(value, 32, 8), digits = (valid + 3) / 4;
    int unknown_digits = (int)bit_field(value, 40, 8) / 4 - digits;
    return out + snprintf(out, TD_MAX_APPEND, "0x%.*s%.*X (%d:0)", unknown_digits, "????????????????", digits,
                          (unsigned)value, valid - 1);
}

char *append_atoms(char *out, uint64_t value)
{
    unsigned count = (unsigned)min_u64(value >> 32, 32);
    /* Eight at a time: a byte for each bit, which then turns N into E. */
    for (unsigned done = 0; done < count; done += 8) {
        const uint64_t ones = UINT64_C(0x0101010101010101);
        uint64_t bits = (bit_field(value, done, 8) * ones) & UINT64_C(0x8040201008040201);
        uint64_t letters = ones * 'N' - (((bits + ones * 0x7f) >> 7) & ones) * ('N' - 'E');
        memcpy(out + done, &letters, sizeof letters);
    }
    return out + count;
}
