/* Counts by a pair of places, added in any order and read in sorted order.
 *
 * A small hash table takes up the pairs that keep coming back. When it is full it empties into a list, and
 * the list is sorted and summed whenever it has doubled. So a million different pairs cost no random access
 * to memory, and memory follows the number of different pairs. */
#ifndef PROFILE_SERIES_H
#define PROFILE_SERIES_H

#include "base/array.h"
#include "base/table.h"

/* The end of a branch that lies in another binary, or outside the trace. It sorts last. */
#define ELSEWHERE UINT64_MAX

struct counter {
    struct table_key key;
    uint64_t count;
};

/* Zero it to start. Each call that returns bool is false when memory runs out. */
struct series {
    ARRAY(struct counter) list;
    struct table recent;
    size_t count_when_sorted;
};

bool series_add_new(struct series *series, struct counter counter);

static inline bool series_add(struct series *series, uint64_t a, uint64_t b, uint64_t count)
{
    struct counter *counter = table_find(&series->recent, sizeof *counter, (struct table_key){a, b});
    if (counter)
        counter->count += count;
    return counter || series_add_new(series, (struct counter){{a, b}, count});
}

/* The same without the hash table, for pairs that seldom repeat. A count of 0 adds nothing. */
bool series_append(struct series *series, uint64_t a, uint64_t b, uint64_t count);

/* Moves all of `other` into `series`. */
bool series_take(struct series *series, struct series *other);

/* Afterwards `list` has everything, in order, with one counter for each pair. */
bool series_sort(struct series *series);

/* Of a sorted series: the sum of the counts whose first place is `a`. */
uint64_t series_count_at(const struct series *series, uint64_t a);

void series_free(struct series *series);

#endif
