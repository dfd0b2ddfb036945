#include "base/array.h"

bool array_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t grown = max_u64(wanted, *capacity + *capacity / 2 + 4);
    void *items;
    memcpy(&items, items_pointer, sizeof items);
    items = reallocarray(items, grown, item_size);
    if (!items)
        return false;
    memcpy(items_pointer, &items, sizeof items);
    *capacity = grown;
    return true;
}

size_t array_rank(const uint64_t *first_key, size_t count, size_t stride, uint64_t key)
{
    /* The outcome of a comparison is a toss-up, so it is added in, and never branched on. */
    size_t low = 0;
    for (size_t half; count; count = half) {
        half = count / 2;
        size_t is_below = load_le((const char *)first_key + (low + half) * stride, 8) <= key;
        low += -is_below & (count - half);
    }
    return low;
}
