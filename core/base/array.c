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
    size_t low = 0;
    while (count) {
        size_t half = count / 2;
        bool below = load_le((const char *)first_key + (low + half) * stride, 8) <= key;
        low = below ? low + half + 1 : low;
        count = below ? count - half - 1 : half;
    }
    return low;
}
