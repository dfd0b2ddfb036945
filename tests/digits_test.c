/* The fast number formatting, against printf. */
#include "base/digits.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void expect_spelling(uint64_t value)
{
    char ours[256], theirs[256], *end = ours;
    end = stpcpy(put_decimal(end, value), " ");
    end = stpcpy(put_signed(end, (int64_t)value), " ");
    end = stpcpy(put_hex(end, value, 1), " ");
    end = stpcpy(put_hex(end, value, 8), " ");
    *put_seconds(end, value) = '\0';
    snprintf(theirs, sizeof theirs,
             "%" PRIu64 " %" PRId64 " %" PRIx64 " %08" PRIx64 " %" PRIu64 ".%09" PRIu64, value,
             (int64_t)value, value, value, value / 1000000000, value % 1000000000);
    if (strcmp(ours, theirs) != 0)
        cr_assert_fail("%s, not %s", ours, theirs);
}

Test(digits, numbers_of_every_length)
{
    unsigned short seed[3] = {1, 2, 3};
    for (uint64_t power = 1; power < UINT64_MAX / 10; power *= 10)
        for (uint64_t near = 0; near < 3; near++)
            expect_spelling(power * 10 - 1 + near);
    for (unsigned i = 0; i < 64000; i++)
        expect_spelling(((uint64_t)jrand48(seed) << 32 ^ (uint32_t)jrand48(seed)) >> i % 64);
    for (uint64_t value = 0; value <= COUNT_OF(short_decimals); value++)
        expect_spelling(value);
    expect_spelling(BIT(63));
    expect_spelling(UINT64_MAX);
}

Test(digits, cells_with_and_without_vector_shuffles)
{
    const uint8_t bytes[16] = {0x00, 0x19, 0x2a, 0x3b, 0x4c, 0x5d, 0x6e, 0x7f,
                               0x80, 0x91, 0xa2, 0xb3, 0xc4, 0xd5, 0xe6, 0xff};
    for (size_t size = 0; size <= 16; size++)
        for (int shuffles = 0; shuffles <= vector_can_shuffle(); shuffles++) {
            char ours[CELLS_WIDTH + DIGITS_SLACK], theirs[CELLS_WIDTH + 1];
            *put_cells(ours, bytes, size, shuffles) = '\0';
            for (size_t i = 0; i < 16; i++)
                snprintf(theirs + 3 * i, 4, i < size ? " %02x" : "   ", bytes[i]);
            cr_expect_str_eq(ours, theirs);
        }
}

Test(digits, short_columns_with_and_without_vector_shuffles)
{
    const uint8_t bytes[16] = {0x00, 0x19, 0x2a, 0x3b, 0x4c, 0x5d, 0x6e, 0x7f, 0xf0, 0x91, 0xa2, 0xb3};
    for (size_t size = 1; size <= MOST_SHORT_CELLS; size++)
        for (int shuffles = 0; shuffles <= vector_can_shuffle(); shuffles++) {
            char ours[128], theirs[128] = ".  fedc0a98: ";
            *put_short_columns(ours, 0xfedc0a98, bytes, size, shuffles) = '\0';
            for (size_t i = 0; i < 16; i++)
                snprintf(theirs + 13 + 3 * i, 4, i < size ? " %02x" : "   ", bytes[i]);
            theirs[13 + CELLS_WIDTH] = ' ';
            cr_expect_str_eq(ours, theirs);
        }
}
