/* The one checked way to parse untrusted bytes. A read past the end gives zeros and sets `overrun`, so a
 * parser reads a whole structure and checks once. */
#ifndef BASE_CURSOR_H
#define BASE_CURSOR_H

#include "base/common.h"

struct cursor {
    const uint8_t *next;
    size_t left;
    bool swapped; /* numbers are big-endian */
    bool overrun;
};

static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
    if (UNLIKELY(size > cursor->left || !cursor->next)) {
        cursor->overrun = true;
        cursor->left = 0;
        return NULL;
    }
    const uint8_t *start = cursor->next;
    cursor->next += size;
    cursor->left -= size;
    return start;
}

/* The next `count` items of `size` bytes, as a cursor of their own; empty if they are not all there. */
static inline struct cursor cursor_slice(struct cursor *cursor, uint64_t count, size_t size)
{
    uint64_t total;
    if (__builtin_mul_overflow(count, size, &total))
        total = UINT64_MAX;
    const uint8_t *start = cursor_take(cursor, total);
    return (struct cursor){start, start ? total : 0, cursor->swapped, !start};
}

static inline uint64_t cursor_number(struct cursor *cursor, size_t size)
{
    const uint8_t *bytes = cursor_take(cursor, size);
    if (!bytes)
        return 0;
    uint64_t value = load_le(bytes, size);
    return cursor->swapped ? __builtin_bswap64(value) >> (64 - 8 * size) : value;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    return (uint8_t)cursor_number(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    return (uint16_t)cursor_number(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return (uint32_t)cursor_number(cursor, 4);
}

static inline int32_t cursor_i32(struct cursor *cursor)
{
    return (int32_t)cursor_u32(cursor);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_number(cursor, 8);
}

/* DWARF's numbers of varying length. */
static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && byte & 0x40 ? value | ~low_bits(shift + 7) : value;
    }
    return value;
}

struct string {
    const char *data;
    size_t size;
};

static inline bool string_is(struct string string, const char *text)
{
    return string.size == strlen(text) && !memcmp(string.data, text, string.size);
}

static inline bool string_starts_with(struct string string, const char *prefix)
{
    return string.size >= strlen(prefix) && !memcmp(string.data, prefix, strlen(prefix));
}

/* Text in a field of `size` bytes, up to its first NUL. */
static inline struct string cursor_padded_string(struct cursor *cursor, uint64_t size)
{
    const char *text = (const char *)cursor_take(cursor, size);
    return text ? (struct string){text, strnlen(text, size)} : (struct string){"", 0};
}

/* Text that must end in a NUL. */
static inline struct string cursor_string(struct cursor *cursor)
{
    size_t size = cursor->left ? strnlen((const char *)cursor->next, cursor->left) : 0;
    return cursor_padded_string(cursor, size + 1);
}

/* Text that follows its 32-bit length. */
static inline struct string cursor_counted_string(struct cursor *cursor)
{
    return cursor_padded_string(cursor, cursor_u32(cursor));
}

#endif
