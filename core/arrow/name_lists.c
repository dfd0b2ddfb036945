#include "core/arrow/name_lists.h"

#include <stdio.h>

/* Most lists fit in this much, which is copied whatever their size. */
enum { SHORT_NAMES = 4, SHORT_BYTES = 48, MOST_ROWS = 64 };

/* The column's elements are the offsets of its names, of which the first is 0. */
struct list_end {
    int32_t *offset; /* the last one, which is the size of the text */
    int32_t size;
};

static struct list_end end_of(const struct chunk_column *column)
{
    return (struct list_end){(int32_t *)(column->elements.items + column->elements.count),
                             (int32_t)column->text.count};
}

static void set_end(struct chunk_column *column, struct list_end end)
{
    column->elements.count = (size_t)((uint8_t *)end.offset - column->elements.items);
    column->text.count = (size_t)end.size;
}

/* Leaves room for one more name of this size, and then for every row to copy a spelled list. */
static bool make_room(struct chunk_column *column, size_t size)
{
    return ARRAY_RESERVE(column->elements,
                         column->elements.count + sizeof(int32_t) * (2 + MOST_ROWS * SPELLED_NAMES)) &&
           ARRAY_RESERVE(column->text, column->text.count + size + (size_t)MOST_ROWS * SPELLED_BYTES);
}

static __attribute__((noinline)) bool spell(struct chunk_column *column, struct flags flags,
                                            struct spelled_list *keep)
{
    struct spelled_list list = {.flags = flags};
    size_t start = column->text.count;
    for (uint64_t rest = flags.word; rest; rest &= rest - 1, list.count++) {
        unsigned bit = (unsigned)__builtin_ctzll(rest);
        char number[8];
        const char *name = bit < flags.field->name_count ? flags.field->names[bit] : NULL;
        size_t size = name ? strlen(name) : (size_t)snprintf(number, sizeof number, "bit%u", bit);
        if (!make_room(column, size))
            return false;
        struct list_end end = end_of(column);
        memcpy(column->text.items + end.size, name ? name : number, size);
        *++end.offset = end.size += (int32_t)size;
        set_end(column, end);
        list.size += (uint32_t)size;
        list.ends[list.count % SPELLED_NAMES] = (int32_t)list.size;
    }
    if (list.count <= SPELLED_NAMES && list.size <= SPELLED_BYTES) {
        memcpy(list.text, column->text.items + start, list.size);
        *keep = list;
    }
    return true;
}

static ALWAYS_INLINE struct list_end copy_list(const struct spelled_list *restrict list, char *restrict text,
                                               struct list_end end)
{
    typedef int32_t offsets
        __attribute__((vector_size(SHORT_NAMES * sizeof(int32_t)), aligned(4), may_alias));
    offsets *out = (offsets *)(end.offset + 1);
    const offsets *ends = (const offsets *)list->ends;
    memcpy(text + end.size, list->text, SHORT_BYTES);
    out[0] = ends[0] + end.size;
    if (list->count > SHORT_NAMES || list->size > SHORT_BYTES) {
        memcpy(text + end.size + SHORT_BYTES, list->text + SHORT_BYTES, SPELLED_BYTES - SHORT_BYTES);
        for (size_t i = 1; i < SPELLED_NAMES / SHORT_NAMES; i++)
            out[i] = ends[i] + end.size;
    }
    return (struct list_end){end.offset + list->count, end.size + (int32_t)list->size};
}

bool name_lists_append(struct name_lists *lists, struct chunk_column *column, const struct flags *rows,
                       size_t count, uint64_t present, int32_t *ends)
{
    if (!make_room(column, 0))
        return false;
    int32_t *first = (int32_t *)column->elements.items;
    char *text = column->text.items;
    struct list_end end = end_of(column);
    *first = 0;
    for (size_t row = 0; row < count; row++, present >>= 1) {
        if (present & 1) {
            struct spelled_list *list = &lists->spelled[cache_slot(rows[row].word, SPELLED_LIST_BITS)];
            if (LIKELY(list->flags.word == rows[row].word && list->flags.field == rows[row].field)) {
                end = copy_list(list, text, end);
            } else {
                set_end(column, end);
                if (!spell(column, rows[row], list))
                    return false;
                first = (int32_t *)column->elements.items;
                text = column->text.items;
                end = end_of(column);
            }
        }
        ends[row] = (int32_t)(end.offset - first);
    }
    set_end(column, end);
    return true;
}
