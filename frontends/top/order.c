/* Ranks the rows. Measures sort downward and keys upward, and what was not recorded comes last. */
#include "top/top.h"

#include <math.h>

struct ranked {
    uint64_t rank; /* the highest comes first */
    uint32_t row;
} __attribute__((packed));

struct order {
    const struct top *top;
    int part; /* the one that is sorted by, or -1 */
};

static int compare_part(const struct keys *keys, unsigned index, const struct row *a, const struct row *b)
{
    const struct part *part = &keys->parts[index];
    union td_value x = {a->words[index]}, y = {b->words[index]};
    if (part->is_text)
        return labels_compare((const struct label *)x.image, (const struct label *)y.image);
    uint64_t sign = part->field.type == TD_FIELD_SIGNED ? BIT(63) : 0;
    int order = compare_u64(b->present & BIT(index), a->present & BIT(index));
    return order ? order : compare_u64(x.number ^ sign, y.number ^ sign);
}

int compare_keys(const struct keys *keys, const struct row *a, const struct row *b)
{
    int order = compare_part(keys, keys->tie_breaker, a, b);
    for (unsigned i = 0; !order && i < keys->compared; i++)
        order = compare_part(keys, i, a, b);
    return order;
}

static int compare_ranked(const void *left, const void *right, void *context)
{
    const struct ranked *x = left, *y = right;
    if (x->rank != y->rank)
        return compare_u64(y->rank, x->rank);
    const struct order *by = context;
    const struct rows *rows = &by->top->counted.rows;
    const struct row *a = rows_at(rows, x->row), *b = rows_at(rows, y->row);
    int order = by->part < 0 ? 0 : compare_part(&by->top->keys, (unsigned)by->part, a, b);
    if (!order && by->top->sort > COLUMN_SHARE)
        order = compare_u64(row_count(rows, b), row_count(rows, a));
    return order ? order : compare_keys(&by->top->keys, a, b);
}

/* False when memory runs out. */
static bool rank_row(const struct order *by, const struct row *row, struct tally *room, uint64_t *rank)
{
    const struct top *top = by->top;
    const struct rows *rows = &top->counted.rows;
    *rank = top->sort <= COLUMN_SHARE           ? row_count(rows, row)
            : top->sort == COLUMN_LATENCY_SHARE ? row_cycles(rows, row)
                                                : 0;
    if (top->sort < COLUMN_MISSES || top->sort >= COLUMN_DATA)
        return true;
    const struct tally *tally = row_tally(rows, row, room);
    union td_value value;
    if (tally && measure_value(top, tally, top->sort, &value))
        *rank = 1 + (top_kind.fields[top->sort].type == TD_FIELD_REAL ? (uint64_t)round(value.real * 100)
                                                                      : value.number);
    return tally;
}

/* Keeps only the best rows so far: whenever twice the wanted number are there, it sorts them and drops half.
 */
uint32_t *top_first_rows(const struct top *top, size_t count)
{
    const struct rows *rows = &top->counted.rows;
    struct order by = {.top = top, .part = keys_find(&top->keys, top->row_kind.fields[top->sort].name)};
    size_t capacity = min_u64(2 * count, rows->count) + 1, kept = 0;
    struct ranked *ranked = calloc(capacity, sizeof *ranked);
    struct tally room = {0};
    bool fits = ranked, has_dropped = false;
    for (size_t i = 0; fits && i < rows->count; i++) {
        uint64_t rank;
        fits = rank_row(&by, rows_at(rows, i), &room, &rank);
        ranked[kept] = (struct ranked){rank, (uint32_t)i};
        kept += !has_dropped || compare_ranked(&ranked[kept], &ranked[count - 1], &by) < 0;
        if (kept == capacity) {
            qsort_r(ranked, kept, sizeof *ranked, compare_ranked, &by);
            kept = count;
            has_dropped = true;
        }
    }
    tally_free(&room);
    if (fits)
        qsort_r(ranked, kept, sizeof *ranked, compare_ranked, &by);
    uint32_t *indexes = fits ? calloc(count + 1, sizeof *indexes) : NULL;
    for (size_t i = 0; indexes && i < count; i++)
        indexes[i] = ranked[i].row;
    free(ranked);
    return indexes;
}
