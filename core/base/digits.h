/* Numbers and bytes as text. Each function may write up to DIGITS_SLACK bytes past the end it returns. */
#ifndef BASE_DIGITS_H
#define BASE_DIGITS_H

#include "base/vector.h"

enum { DIGITS_SLACK = 64, MAX_DECIMAL = 21, CELLS_WIDTH = 48, MOST_SHORT_CELLS = 9 };

/* The 32 hex digits of 16 bytes. */
struct hex_digits {
    vector first, second;
};

static ALWAYS_INLINE vector hex_of_nibbles(vector nibbles)
{
    return nibbles + '0' + ((vector)((signed_vector)nibbles > 9) & ('a' - '0' - 10));
}

static ALWAYS_INLINE struct hex_digits hex_of_bytes(vector bytes)
{
    vector high = bytes >> 4, low = bytes & 15;
    return (struct hex_digits){hex_of_nibbles(vector_zip_first(high, low)),
                               hex_of_nibbles(vector_zip_second(high, low))};
}

/* `least` is from 1 to 16. */
static ALWAYS_INLINE char *put_hex(char *out, uint64_t value, unsigned least)
{
    unsigned count = (67U - (unsigned)__builtin_clzll(value | 1)) / 4;
    count = count > least ? count : least;
    vector_store(out, hex_of_bytes(vector_of_word(__builtin_bswap64(value << (64 - 4 * count)))).first);
    return out + count;
}

static ALWAYS_INLINE char *put_upper_hex(char *out, uint64_t value, unsigned least)
{
    char *end = put_hex(out, value, least);
    vector digits = vector_load(out);
    vector_store(out, digits - ((vector)((signed_vector)digits > '9') & ('a' - 'A')));
    return end;
}

/* Reads up to 15 bytes past the end. */
static ALWAYS_INLINE char *put_hex_bytes(char *out, const uint8_t *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += 16) {
        struct hex_digits digits = hex_of_bytes(vector_load(bytes + at));
        vector_store(out + 2 * at, digits.first);
        vector_store(out + 2 * at + 16, digits.second);
    }
    return out + 2 * size;
}

static ALWAYS_INLINE void put_eight_cells(char *out, vector digits, int size, bool can_shuffle)
{
    enum { X = 0x80 };
    static const signed_vector owner = {0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7};
    static const vector head = {X, 0, 1, X, 2, 3, X, 4, 5, X, 6, 7, X, 8, 9, X};
    static const vector rest = {10, 11, X, 12, 13, X, 14, 15, X, X, X, X, X, X, X, X};
    digits &= (vector)(owner < (int8_t)size);
    /* Every digit has the bit of a space, so setting it fills the blanks. */
    vector_store(out, vector_pick(digits, head, can_shuffle) | ' ');
    vector_store(out + 16, vector_pick(digits, rest, can_shuffle) | ' ');
}

/* Sixteen cells of a space and two digits, blank from `size` on. Reads 16 bytes. */
static ALWAYS_INLINE char *put_cells(char *out, const uint8_t *bytes, size_t size, bool can_shuffle)
{
    struct hex_digits digits = hex_of_bytes(vector_load(bytes));
    put_eight_cells(out, digits.first, (int)size, can_shuffle);
    put_eight_cells(out + CELLS_WIDTH / 2, digits.second, (int)size - 8, can_shuffle);
    return out + CELLS_WIDTH;
}

/* The usual start of a packet's line in one go: a dot and two spaces, eight digits of offset, a colon and a
 * space, the cells of up to MOST_SHORT_CELLS bytes, and a space. Reads 12 bytes. */
static ALWAYS_INLINE char *put_short_columns(char *out, uint32_t offset, const uint8_t *bytes, size_t size,
                                             bool can_shuffle)
{
    enum { X = 0x80, WIDTH = 14 + CELLS_WIDTH };
    typedef uint64_t words __attribute__((vector_size(16)));
    const vector digit_of = vector_load("0123456789abcdef"), punctuation = vector_load(".          :    ");
    static const vector start = {X, X, X, 0, 1, 2, 3, 4, 5, 6, 7, X, X, X, 8, 9};
    /* The later cells for each size: those of the next three bytes, and those of the last five. */
#define CELL(size, byte, digit) X, (size) > (byte) ? (digit) : X, (size) > (byte) ? (digit) + 1 : X
#define CELLS(size)                                                                                          \
    {                                                                                                        \
        {CELL(size, 1, 10), CELL(size, 2, 12), CELL(size, 3, 14), X, X, X, X, X, X, X},                      \
        {                                                                                                    \
            CELL(size, 4, 0), CELL(size, 5, 2), CELL(size, 6, 4), CELL(size, 7, 6), CELL(size, 8, 8), X      \
        }                                                                                                    \
    }
    static const vector later[MOST_SHORT_CELLS + 1][2] = {CELLS(0), CELLS(1), CELLS(2), CELLS(3), CELLS(4),
                                                          CELLS(5), CELLS(6), CELLS(7), CELLS(8), CELLS(9)};
#undef CELLS
#undef CELL
    vector all = (vector)(words){__builtin_bswap32(offset) | load_le(bytes, 4) << 32, load_le(bytes + 4, 8)};
    vector high = all >> 4, low = all & 15;
    vector first = vector_pick(digit_of, vector_zip_first(high, low), can_shuffle);
    vector second = vector_pick(digit_of, vector_zip_second(high, low), can_shuffle);
    vector_store(out, vector_pick(first, start, can_shuffle) | punctuation);
    vector_store(out + 16, vector_pick(first, later[size][0], can_shuffle) | ' ');
    vector_store(out + 25, vector_pick(second, later[size][1], can_shuffle) | ' ');
    memset(out + 41, ' ', 32);
    return out + WIDTH;
}

#define EIGHT_ZEROS UINT64_C(0x3030303030303030)
#define TEN_TO_THE_8 UINT64_C(100000000)

/* The eight digits of a value below 10^8, one to a byte, the leading one lowest. Each step halves the
 * groups, dividing all of them with one multiplication. */
static ALWAYS_INLINE uint64_t spread_digits(uint64_t value)
{
    uint64_t fours = (uint32_t)value / 10000 | (uint64_t)((uint32_t)value % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;
    return tens | (twos - 10 * tens) << 8;
}

static ALWAYS_INLINE char *put_eight_digits(char *out, uint64_t value)
{
    uint64_t text = spread_digits(value) | EIGHT_ZEROS;
    memcpy(out, &text, 8);
    return out + 8;
}

static ALWAYS_INLINE char *put_leading_digits(char *out, uint64_t value)
{
    uint64_t digits = spread_digits(value);
    unsigned zeros = (unsigned)__builtin_ctzll(digits | BIT(56)) / 8;
    uint64_t text = (digits | EIGHT_ZEROS) >> (8 * zeros);
    memcpy(out, &text, 8);
    return out + 8 - zeros;
}

extern const struct short_decimal {
    char digits[3];
    uint8_t size;
} short_decimals[1000];

static ALWAYS_INLINE char *put_decimal(char *out, uint64_t value)
{
    if (value < COUNT_OF(short_decimals)) {
        memcpy(out, &short_decimals[value], sizeof *short_decimals);
        return out + short_decimals[value].size;
    }
    if (LIKELY(value < TEN_TO_THE_8))
        return put_leading_digits(out, value);
    uint64_t high = value / TEN_TO_THE_8;
    out = high < TEN_TO_THE_8
              ? put_leading_digits(out, high)
              : put_eight_digits(put_leading_digits(out, high / TEN_TO_THE_8), high % TEN_TO_THE_8);
    return put_eight_digits(out, value % TEN_TO_THE_8);
}

static inline char *put_signed(char *out, int64_t value)
{
    *out = '-';
    return put_decimal(out + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

static inline char *put_seconds(char *out, uint64_t nanoseconds)
{
    uint64_t fraction = nanoseconds % (10 * TEN_TO_THE_8);
    out = put_decimal(out, nanoseconds / (10 * TEN_TO_THE_8));
    *out++ = '.';
    *out++ = (char)('0' + fraction / TEN_TO_THE_8);
    return put_eight_digits(out, fraction % TEN_TO_THE_8);
}

#endif
