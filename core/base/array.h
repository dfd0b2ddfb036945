/* Growing arrays. A zeroed one is empty; free(array.items) releases it. */
#ifndef BASE_ARRAY_H
#define BASE_ARRAY_H

#include "base/common.h"

#include <stdlib.h>

#define ARRAY(type)                                                                                          \
    struct {                                                                                                 \
        __typeof__(type) *items;                                                                             \
        size_t count, capacity;                                                                              \
    }

/* Each is false when memory runs out. */
#define ARRAY_RESERVE(array, wanted)                                                                         \
    (((array).items && (wanted) <= (array).capacity) ||                                                      \
     array_grow(&(array).items, &(array).capacity, (wanted), sizeof *(array).items))
#define ARRAY_PUSH(array, ...)                                                                               \
    (ARRAY_RESERVE(array, (array).count + 1) && ((array).items[(array).count++] = (__VA_ARGS__), true))
#define ARRAY_APPEND(array, first, added)                                                                    \
    (ARRAY_RESERVE(array, (array).count + (added)) &&                                                        \
     ((array).count += array_fill((array).items + (array).count, (first), (added), sizeof *(array).items),   \
      true))

#define ARRAY_LAST(array) ((array).count ? &(array).items[(array).count - 1] : NULL)

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name being declared
#define ARRAY_EACH(item, array)                                                                              \
    for (__typeof__(*(array).items) *item = (array).items; item && item < (array).items + (array).count;     \
         item++)
// NOLINTEND(bugprone-macro-parentheses)

#define ARRAY_SORT(array, compare)                                                                           \
    ((array).count ? qsort((array).items, (array).count, sizeof *(array).items, (compare)) : (void)0)

/* In an array sorted by the uint64_t `member`: how many items have it at or below `key`. */
#define ARRAY_RANK(array, member, key)                                                                       \
    ((array).count ? array_rank(&(array).items->member, (array).count, sizeof *(array).items, (key)) : 0)

static inline size_t array_fill(void *items, const void *from, size_t count, size_t item_size)
{
    if (count)
        memcpy(items, from, count * item_size);
    return count;
}

bool array_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size);
size_t array_rank(const uint64_t *first_key, size_t count, size_t stride, uint64_t key);

#endif
