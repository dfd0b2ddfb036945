#include "profile/series.h"

#include "base/sort.h"

enum { MOST_RECENT = 32 * 1024 - 1, LONGEST_INSERTION_SORT = 24 };

static inline bool is_before(const struct counter *x, const struct counter *y)
{
    return x->key.a != y->key.a ? x->key.a < y->key.a : x->key.b < y->key.b;
}

static int compare_counters(const void *left, const void *right)
{
    return is_before(right, left) - is_before(left, right);
}

static size_t sorted_length(const struct counter *counters, size_t count)
{
    size_t length = count > 0;
    while (length < count && !is_before(&counters[length], &counters[length - 1]))
        length++;
    return length;
}

static void sort_by_comparing(struct counter *counters, size_t count)
{
    if (count > LONGEST_INSERTION_SORT) {
        qsort(counters, count, sizeof *counters, compare_counters);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        struct counter moved = counters[i];
        size_t at = i;
        for (; at && is_before(&moved, &counters[at - 1]); at--)
            counters[at] = counters[at - 1];
        counters[at] = moved;
    }
}

/* Spoils `counters`. */
static void sort_into(struct counter *counters, struct counter *sorted, size_t count)
{
    bool is_sorted = sorted_length(counters, count) == count;
    if (is_sorted || radix_sort(counters, sorted, count, sizeof *sorted) != sorted)
        memcpy(sorted, counters, count * sizeof *sorted);
    for (size_t first = 0, end = 0; !is_sorted && first < count; first = end) {
        while (end < count && sorted[end].key.a == sorted[first].key.a)
            end++;
        sort_by_comparing(sorted + first, end - first);
    }
}

/* What an earlier sort left in order is only merged with the rest. */
static bool sort_list(struct series *series)
{
    struct counter *list = series->list.items;
    size_t count = series->list.count, old = sorted_length(list, count), added = count - old;
    if (added) {
        struct counter *sorted = malloc(added * sizeof *sorted);
        if (!sorted)
            return false;
        sort_into(list + old, sorted, added);
        for (size_t at = count; added;)
            list[--at] = old && is_before(&sorted[added - 1], &list[old - 1]) ? list[--old] : sorted[--added];
        free(sorted);
    }
    size_t kept = count > 0;
    for (size_t i = 1; i < count; i++) {
        if (is_before(&list[kept - 1], &list[i]))
            list[kept++] = list[i];
        else
            list[kept - 1].count += list[i].count;
    }
    series->count_when_sorted = series->list.count = kept;
    return true;
}

static inline bool sort_if_doubled(struct series *series)
{
    return series->list.count < 2 * (series->count_when_sorted + MOST_RECENT) || sort_list(series);
}

bool series_append(struct series *series, uint64_t a, uint64_t b, uint64_t count)
{
    return !count || (ARRAY_PUSH(series->list, (struct counter){{a, b}, count}) && sort_if_doubled(series));
}

bool series_add_new(struct series *series, struct counter counter)
{
    struct table *recent = &series->recent;
    if (recent->count == MOST_RECENT) {
        if (!ARRAY_APPEND(series->list, recent->entries, recent->count) || !sort_if_doubled(series))
            return false;
        memset(recent->slots, 0, (recent->slot_mask + 1) * sizeof *recent->slots);
        recent->count = 0;
    }
    struct counter *added = table_add(recent, sizeof counter, counter.key);
    if (added)
        added->count = counter.count;
    return added;
}

bool series_take(struct series *series, struct series *other)
{
    if (other->list.count + other->recent.count > series->list.count + series->recent.count) {
        struct series larger = *other;
        *other = *series;
        *series = larger;
    }
    bool fits = ARRAY_APPEND(series->list, other->list.items, other->list.count) &&
                ARRAY_APPEND(series->list, other->recent.entries, other->recent.count) &&
                sort_if_doubled(series);
    series_free(other);
    return fits;
}

bool series_sort(struct series *series)
{
    bool fits = ARRAY_APPEND(series->list, series->recent.entries, series->recent.count);
    table_free(&series->recent);
    return fits && sort_list(series);
}

uint64_t series_count_at(const struct series *series, uint64_t a)
{
    uint64_t sum = 0;
    for (size_t rank = ARRAY_RANK(series->list, key.a, a); rank && series->list.items[rank - 1].key.a == a;)
        sum += series->list.items[--rank].count;
    return sum;
}

void series_free(struct series *series)
{
    free(series->list.items);
    table_free(&series->recent);
    *series = (struct series){0};
}
