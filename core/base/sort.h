/* Sorting items that start with a uint64_t key. */
#ifndef BASE_SORT_H
#define BASE_SORT_H

#include "base/common.h"

/* For qsort. */
static inline int compare_leading_keys(const void *a, const void *b)
{
    return compare_u64(load_le(a, 8), load_le(b, 8));
}

/* For long arrays. Sorts items of `size` bytes, keeping the order of equal ones. `to` has room
 * for as many. Returns which of the two arrays has the result.
 *
 * It goes over only the bits in which the keys differ. UINT64_MAX often stands for "none", and adds no bits.
 */
static ALWAYS_INLINE void *radix_sort(void *from, void *to, size_t count, size_t size)
{
    enum { MOST_DIGIT_BITS = 12 };
    uint64_t lowest = UINT64_MAX, beyond = 0;
    for (size_t i = 0; i < count; i++) {
        lowest = min_u64(lowest, load_le((char *)from + i * size, 8));
        beyond = max_u64(beyond, load_le((char *)from + i * size, 8) + 1);
    }
    if (!beyond)
        return from;
    unsigned bits = 64 - (unsigned)__builtin_clzll(beyond - lowest);
    unsigned passes = (bits + MOST_DIGIT_BITS - 1) / MOST_DIGIT_BITS, width = (bits + passes - 1) / passes;
    for (unsigned shift = 0; shift < bits; shift += width) {
        size_t starts[1 << MOST_DIGIT_BITS];
        memset(starts, 0, sizeof *starts << width);
        const char *end = (char *)from + count * size;
        for (const char *item = from; item < end; item += size)
            starts[bit_field(min_u64(load_le(item, 8), beyond) - lowest, shift, width)]++;
        for (size_t digit = 0, start = 0; digit < BIT(width); digit++) {
            start += starts[digit];
            starts[digit] = start - starts[digit];
        }
        for (const char *item = from; item < end; item += size) {
            size_t place = starts[bit_field(min_u64(load_le(item, 8), beyond) - lowest, shift, width)]++;
            memcpy((char *)to + place * size, item, size);
        }
        void *emptied = from;
        from = to;
        to = emptied;
    }
    return from;
}

#endif
