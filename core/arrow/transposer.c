/* Items are rows, and Arrow wants columns. The work is done on a window of up to 64 rows, which stays in the
 * nearest cache while each column is copied out of it by a loop of its own. A set of the window's rows is one
 * word, and is also what Arrow keeps as a column's validity bits. Turning the items' `present` words on their
 * side gives that word for every field at once, so no loop tests whether a value is there.
 *
 * Where a window has several kinds, each kind fills in its own rows of the columns that it has. Lists and
 * byte strings must be appended in order, so their values are set aside until every kind has had its turn. */
#include "core/arrow/transposer.h"

#include "base/field_access.h"
#include "core/arrow/chunk.h"
#include "core/arrow/name_lists.h"
#include "core/arrow/text_column.h"

enum {
    WINDOW_ROWS = 64,
    CACHE_LINE = 64,
    KNOWN_BITS = 16,                 /* enough for every td_known that a common field has */
    MOST_ELEMENT_BYTES = 16 << 20,   /* of a column; the chunk ends there */
    MOST_DICTIONARY_BYTES = 1 << 20, /* past this, the next chunk starts a new one */
};

/* Runs the statement for each `row` of the set. The plain loop is for the usual case, and is the quicker. */
#define EACH_ROW(rows, ...)                                                                                  \
    do {                                                                                                     \
        if (!~(rows)) {                                                                                      \
            _Pragma("GCC unroll 8") for (size_t row = 0; row < WINDOW_ROWS; row++)                           \
            {                                                                                                \
                __VA_ARGS__;                                                                                 \
            }                                                                                                \
            break;                                                                                           \
        }                                                                                                    \
        for (uint64_t rest = (rows); rest; rest &= rest - 1) {                                               \
            size_t row = (unsigned)__builtin_ctzll(rest);                                                    \
            __VA_ARGS__;                                                                                     \
        }                                                                                                    \
    } while (0)

struct column {
    enum column_form form;
    size_t index;
    struct chunk_column *out;
    size_t filled_rows;  /* those of the chunk that have a cell, be it a null's */
    size_t window_start; /* of the last window that had a value for it */
    struct text_cache *cache;
    struct name_lists *name_lists;
    /* The window's values for a form that has elements. */
    uint64_t waiting_rows;
    union {
        struct td_text texts[WINDOW_ROWS];
        struct flags flags[WINDOW_ROWS];
    } waiting;
};

struct binding {
    struct field_access access;
    struct column *column;
    int32_t *name_indexes; /* for a field of names: where each is in the dictionary, or -1 */
};

/* The columns that a kind has. */
struct bound_kind {
    struct binding *bindings;
    size_t count;
    uint64_t rows; /* its rows in the window */
};

struct bound_kind_entry {
    struct table_key key;
    struct bound_kind *bound;
};

/* Row N of the window is row `start` + N of the chunk. */
struct window {
    size_t start;
    const struct td_item *items[WINDOW_ROWS];
    const union td_value *values[WINDOW_ROWS];
    const struct td_full_context *contexts[WINDOW_ROWS];
    uint64_t rows_with_field[TD_MAX_FIELDS], rows_with_known[WINDOW_ROWS];
    struct bound_kind *kinds[WINDOW_ROWS];
    size_t kind_count;
};

struct transposer {
    const struct layout *layout;
    struct arena arena;
    struct table bound_kinds;
    struct chunk_pool *pool;
    struct chunk *chunk;
    size_t rows;
    bool has_many_elements, failed;
    uint64_t batch_number;
    struct column *columns;
    struct dictionary *dictionaries;
    struct window window;
};

struct transposer *transposer_create(const struct layout *layout)
{
    struct transposer *transposer = calloc(1, sizeof *transposer);
    if (!transposer)
        return NULL;
    struct arena *arena = &transposer->arena;
    transposer->layout = layout;
    transposer->pool = chunk_pool_open(layout);
    transposer->columns = arena_alloc(arena, layout->column_count * sizeof *transposer->columns);
    transposer->dictionaries = arena_alloc(arena, layout->column_count * sizeof *transposer->dictionaries);
    bool sound = transposer->pool && transposer->columns && transposer->dictionaries;
    for (size_t i = 0; sound && i < layout->column_count; i++) {
        struct column *column = &transposer->columns[i];
        column->form = layout->columns[i].form;
        column->index = i;
        if (column->form == FORM_NAMES)
            sound = (column->name_lists = arena_alloc(arena, sizeof *column->name_lists)) != NULL;
        else if (column->form == FORM_TEXT)
            sound = (column->cache = arena_alloc(arena, sizeof *column->cache)) &&
                    text_column_reset(&transposer->dictionaries[i], column->cache, layout,
                                      layout->columns[i].name);
    }
    if (sound)
        return transposer;
    transposer_free(transposer);
    return NULL;
}

void transposer_free(struct transposer *transposer)
{
    if (!transposer)
        return;
    for (size_t i = 0; transposer->dictionaries && i < transposer->layout->column_count; i++)
        dictionary_free(&transposer->dictionaries[i]);
    if (transposer->chunk)
        chunk_discard(transposer->chunk);
    chunk_pool_close(transposer->pool);
    table_free(&transposer->bound_kinds);
    arena_free(&transposer->arena);
    free(transposer);
}

static __attribute__((noinline)) struct bound_kind *bind_kind(struct transposer *transposer,
                                                              const struct td_kind *kind)
{
    const struct layout *layout = transposer->layout;
    struct bound_kind *bound = arena_alloc(&transposer->arena, sizeof *bound);
    struct binding *bindings = arena_alloc(&transposer->arena, layout->column_count * sizeof *bindings);
    struct bound_kind_entry *entry = bound && bindings ? table_add(&transposer->bound_kinds, sizeof *entry,
                                                                   (struct table_key){(uintptr_t)kind, 0})
                                                       : NULL;
    if (!entry)
        return NULL;
    bound->bindings = bindings;
    for (size_t i = 0; i < layout->column_count; i++) {
        struct field_access access = field_access_find(kind, layout->columns[i].name);
        if (!access.field)
            continue;
        struct binding *binding = &bindings[bound->count++];
        *binding = (struct binding){access, &transposer->columns[i], NULL};
        if (access.field->type == TD_FIELD_NAME)
            binding->name_indexes =
                text_column_name_indexes(&transposer->dictionaries[i], access.field, &transposer->arena);
    }
    return entry->bound = bound;
}

static ALWAYS_INLINE void swap_blocks(uint64_t *words, unsigned count, unsigned size, uint64_t low_halves)
{
    for (unsigned block = 0; block < count; block += 2 * size)
        for (unsigned i = block; i < block + size; i++) {
            uint64_t difference = ((words[i] >> size) ^ words[i + size]) & low_halves;
            words[i] ^= difference << size;
            words[i + size] ^= difference;
        }
}

/* Bit B of word W becomes bit W of word B, for each B below `count`, which is 16 or 64. */
static ALWAYS_INLINE void transpose_bits(uint64_t *words, unsigned count)
{
    swap_blocks(words, WINDOW_ROWS, 32, 0x00000000ffffffff);
    swap_blocks(words, count, 16, 0x0000ffff0000ffff);
    swap_blocks(words, count, 8, 0x00ff00ff00ff00ff);
    swap_blocks(words, count, 4, 0x0f0f0f0f0f0f0f0f);
    swap_blocks(words, count, 2, 0x3333333333333333);
    swap_blocks(words, count, 1, 0x5555555555555555);
}

static bool add_to_kind(struct transposer *transposer, const struct td_kind *kind, uint64_t rows)
{
    const struct bound_kind_entry *entry =
        table_find(&transposer->bound_kinds, sizeof *entry, (struct table_key){(uintptr_t)kind, 0});
    struct bound_kind *bound = entry ? entry->bound : bind_kind(transposer, kind);
    if (!bound)
        return false;
    if (!bound->rows)
        transposer->window.kinds[transposer->window.kind_count++] = bound;
    bound->rows |= rows;
    return true;
}

/* Takes items up to the end of the window, and returns the first that it left. */
static const struct td_item *fill_window(struct transposer *transposer, const struct td_item *item,
                                         const struct td_item *end)
{
    struct window *window = &transposer->window;
    unsigned row = 0, kind_start = 0;
    const size_t room = min_u64(WINDOW_ROWS, CHUNK_ROWS - transposer->rows);
    const uint32_t levels = transposer->layout->levels;
    const struct td_kind *kind = NULL;
    window->start = transposer->rows;
    window->kind_count = 0;
    for (; item < end && row < room; item++) {
        if (item->kind != kind) {
            if (!(item->kind->level & levels))
                continue;
            if (kind)
                transposer->failed |= !add_to_kind(transposer, kind, BIT(row) - BIT(kind_start));
            kind = item->kind;
            kind_start = row;
        }
        window->items[row] = item;
        window->values[row] = item->values;
        window->contexts[row] = td_context_full(item->context);
        window->rows_with_field[row] = item->present;
        window->rows_with_known[row++] = item->context->known;
    }
    if (kind) {
        transposer->failed |= !add_to_kind(transposer, kind, low_bits(row) & ~low_bits(kind_start));
        transpose_bits(window->rows_with_field, TD_MAX_FIELDS);
        transpose_bits(window->rows_with_known, KNOWN_BITS);
    }
    transposer->rows = window->start + row;
    return item;
}

/* Gives every row before `end` a cell: those that have none get a null's. */
static void pad_column(struct column *column, size_t end)
{
    size_t begin = column->filled_rows, bits = cell_bits(column->form);
    if (begin >= end || column->form == FORM_BOOL)
        return;
    column->filled_rows = end;
    if (!element_size(column->form)) {
        memset((char *)column->out->cells + begin * bits / 8, 0, (end - begin) * bits / 8);
        return;
    }
    int32_t *offsets = column->out->cells;
    for (size_t row = begin; row < end; row++)
        offsets[row + 1] = offsets[begin];
}

/* The hardware follows only a few streams of stores, and a level can have dozens of columns. */
static ALWAYS_INLINE void prefetch_next_window(const struct column *column, size_t start)
{
    const size_t bits = cell_bits(column->form);
    const char *cells = (const char *)column->out->cells + (start + WINDOW_ROWS) * bits / 8;
    for (size_t at = 0; at < bits * WINDOW_ROWS / 8; at += CACHE_LINE)
        __builtin_prefetch(cells + at, 1, 2);
    __builtin_prefetch(column->out->validity + start / 64 + 2, 1, 2);
}

static ALWAYS_INLINE void set_bits(uint64_t *words, size_t start, uint64_t bits)
{
    words[start / 64] |= bits << start % 64;
    words[start / 64 + 1] |= bits >> 1 >> (63 - start % 64);
}

/* Makes a column ready to take these rows. Unless every cell of the window is to be written, they start null.
 */
static ALWAYS_INLINE void mark_rows(struct transposer *transposer, struct column *column, uint64_t rows,
                                    bool writes_all)
{
    size_t start = transposer->window.start;
    if (UNLIKELY(!column->out->cells))
        chunk_open_column(transposer->chunk, column->index);
    set_bits(column->out->validity, start, rows);
    if (column->window_start != start)
        prefetch_next_window(column, start);
    column->window_start = start;
    if (element_size(column->form))
        column->waiting_rows |= rows;
    else if (writes_all && column->filled_rows >= start)
        column->filled_rows = start + WINDOW_ROWS;
    else
        pad_column(column, transposer->rows);
}

#define LOAD_MEMBER(id, member, value)                                                                       \
    case id:                                                                                                 \
        EACH_ROW(rows, out[row].member = (value));                                                           \
        break

/* Not for the common fields that have no td_text of their own. */
static void load_values(const struct window *window, const struct field_access *access, uint64_t rows,
                        union td_value *restrict out)
{
    const unsigned index = access->index;
    if (!access->is_common) {
        EACH_ROW(rows, out[row] = window->values[row][index]);
        return;
    }
    const struct td_full_context *const *contexts = window->contexts;
    switch (index) { /* these come on most rows, so each has a loop with no test in it */
        LOAD_MEMBER(COMMON_STREAM, number, contexts[row]->context.stream);
        LOAD_MEMBER(COMMON_CPU, signed_number, contexts[row]->context.cpu);
        LOAD_MEMBER(COMMON_PID, signed_number, contexts[row]->context.pid);
        LOAD_MEMBER(COMMON_TID, signed_number, contexts[row]->context.tid);
        LOAD_MEMBER(COMMON_TIME, number, contexts[row]->context.time);
        LOAD_MEMBER(COMMON_OFFSET, number, window->items[row]->offset);
        LOAD_MEMBER(COMMON_COMM, text, contexts[row]->comm);
        LOAD_MEMBER(COMMON_TICKS, number, contexts[row]->ticks);
    default:
        for (struct td_text room; rows; rows &= rows - 1)
            field_access_read(access, window->items[__builtin_ctzll(rows)], &out[__builtin_ctzll(rows)],
                              &room);
    }
}

/* False if a value has no name. */
static bool put_declared_names(const struct window *window, const struct binding *binding, uint64_t rows,
                               int32_t *restrict cells)
{
    const int32_t *indexes = binding->name_indexes;
    const size_t field = binding->access.index, count = binding->access.field->name_count;
    int32_t all = 0;
    EACH_ROW(rows, all |= cells[row] = indexes[min_u64(window->values[row][field].number, count)]);
    return all >= 0;
}

static void put_texts(struct transposer *transposer, const struct binding *binding, uint64_t rows)
{
    const struct window *window = &transposer->window;
    const struct field_access *access = &binding->access;
    struct dictionary *dictionary = &transposer->dictionaries[binding->column->index];
    int32_t *restrict cells = (int32_t *)binding->column->out->cells + window->start, index = 0;
    if (binding->name_indexes && put_declared_names(window, binding, rows, cells))
        return;
    const unsigned first = (unsigned)__builtin_ctzll(rows);
    const char *constant = constant_text(access, window->items[first]->kind);
    if (constant) {
        index = dictionary_add(dictionary, constant, strlen(constant));
        transposer->failed |= index < 0;
        EACH_ROW(rows, cells[row] = index);
        return;
    }
    union td_value values[WINDOW_ROWS];
    const struct td_field *field = access->field;
    if (field->type == TD_FIELD_BYTES) { /* an item's own have no lasting address for the cache to go by */
        for (struct td_text room; rows; rows &= rows - 1) {
            unsigned row = (unsigned)__builtin_ctzll(rows);
            field_access_read(access, window->items[row], &values[row], &room);
            cells[row] = dictionary_add_value(dictionary, field, values[row]);
            transposer->failed |= cells[row] < 0;
        }
        return;
    }
    load_values(window, access, rows, values);
    struct text_cache *cache = binding->column->cache;
    const uint64_t batch_number = transposer->batch_number;
    uint64_t differences = 0;
    EACH_ROW(rows, differences |= values[row].number ^ values[first].number);
    if (differences) {
        EACH_ROW(rows, index |= cells[row] =
                           text_column_index(dictionary, cache, field, values[row], batch_number));
    } else {
        index = text_column_index(dictionary, cache, field, values[first], batch_number);
        EACH_ROW(rows, cells[row] = index);
    }
    transposer->failed |= index < 0;
}

/* For a window that is whole and of one kind. It writes every cell, two at a time, with no branch. */
static __attribute__((noinline)) void copy_numbers(const struct window *window, size_t field, uint64_t rows,
                                                   void *cells)
{
    typedef uint64_t pair __attribute__((vector_size(16), aligned(8), may_alias));
    static const pair masks[] = {{0, 0}, {UINT64_MAX, 0}, {0, UINT64_MAX}, {UINT64_MAX, UINT64_MAX}};
    pair *restrict out = cells;
    if (!~rows) {
#pragma GCC unroll 32
        for (size_t i = 0; i < WINDOW_ROWS / 2; i++)
            out[i] = (pair){window->values[2 * i][field].number, window->values[2 * i + 1][field].number};
        return;
    }
#pragma GCC unroll 32
    for (size_t i = 0; i < WINDOW_ROWS / 2; i++, rows >>= 2)
        out[i] = (pair){window->values[2 * i][field].number, window->values[2 * i + 1][field].number} &
                 masks[rows & 3];
}

static void put_values(struct transposer *transposer, const struct binding *binding, uint64_t rows)
{
    const struct window *window = &transposer->window;
    const struct field_access *access = &binding->access;
    struct column *column = binding->column;
    const size_t index = access->index;
    const struct td_field *field = access->field;
    uint64_t bits = 0;
    switch (column->form) {
    case FORM_BOOL:
        if (access->is_common) /* it is there only where it is true */
            bits = rows;
        else
            EACH_ROW(rows, bits |= (uint64_t)(window->values[row][index].number != 0) << row);
        set_bits(column->out->cells, window->start, bits);
        break;
    case FORM_TEXT:
        put_texts(transposer, binding, rows);
        break;
    case FORM_NAMES:
        EACH_ROW(rows, column->waiting.flags[row] = (struct flags){window->values[row][index].number, field});
        break;
    case FORM_BYTES:
    case FORM_ADDRESSES:
        for (; rows; rows &= rows - 1) {
            unsigned row = (unsigned)__builtin_ctzll(rows);
            const struct td_item *item = window->items[row];
            column->waiting.texts[row] =
                access->is_common ? (struct td_text){(const char *)item->bytes, (uint32_t)item->size, 0}
                                  : *item->values[index].text;
        }
        break;
    default:
        load_values(window, access, rows, (union td_value *)column->out->cells + window->start);
    }
}

/* Those of a kind's rows that have the field. */
static ALWAYS_INLINE uint64_t rows_with(const struct window *window, const struct field_access *access,
                                        uint64_t rows)
{
    if (!access->is_common)
        return rows & window->rows_with_field[access->index];
    uint32_t known = common_fields[access->index].known;
    if (known)
        return rows & window->rows_with_known[__builtin_ctz(known)];
    uint64_t empty = 0;
    if (access->index == COMMON_BYTES)
        EACH_ROW(rows, empty |= (uint64_t)!window->items[row]->size << row);
    return rows & ~empty;
}

static bool append_bytes(struct column *column, unsigned begin, unsigned end, int32_t *ends)
{
    struct chunk_column *out = column->out;
    unsigned shift = (unsigned)__builtin_ctzll(element_size(column->form));
    for (unsigned row = begin; row < end; row++) {
        const struct td_text *text = &column->waiting.texts[row];
        if (column->waiting_rows & BIT(row) && text->size) {
            size_t count = out->elements.count + text->size;
            if (count > INT32_MAX || !ARRAY_RESERVE(out->elements, count))
                return false;
            memcpy(out->elements.items + out->elements.count, text->data, text->size);
            out->elements.count = count;
        }
        ends[row] = (int32_t)(out->elements.count >> shift);
    }
    return true;
}

static void append_waiting(struct transposer *transposer, struct column *column)
{
    const struct window *window = &transposer->window;
    unsigned begin = (unsigned)__builtin_ctzll(column->waiting_rows),
             end = WINDOW_ROWS - (unsigned)__builtin_clzll(column->waiting_rows);
    pad_column(column, window->start + begin);
    int32_t *ends = (int32_t *)column->out->cells + window->start + 1;
    if (column->form == FORM_NAMES)
        transposer->failed |=
            !name_lists_append(column->name_lists, column->out, column->waiting.flags + begin, end - begin,
                               column->waiting_rows >> begin, ends + begin);
    else
        transposer->failed |= !append_bytes(column, begin, end, ends);
    transposer->has_many_elements |=
        column->out->elements.count + column->out->text.count > MOST_ELEMENT_BYTES;
    column->filled_rows = window->start + end;
    column->waiting_rows = 0;
}

static void empty_window(struct transposer *transposer)
{
    const struct window *window = &transposer->window;
    for (size_t i = 0; i < window->kind_count; i++) {
        struct bound_kind *kind = window->kinds[i];
        for (const struct binding *binding = kind->bindings; binding < kind->bindings + kind->count;
             binding++) {
            uint64_t rows = rows_with(window, &binding->access, kind->rows);
            if (!rows)
                continue;
            struct column *column = binding->column;
            bool copies = !~kind->rows && column->form < FORM_BOOL && !binding->access.is_common;
            mark_rows(transposer, column, rows, copies || !~rows);
            if (copies)
                copy_numbers(window, binding->access.index, rows,
                             (uint64_t *)column->out->cells + window->start);
            else
                put_values(transposer, binding, rows);
        }
        kind->rows = 0;
    }
    for (size_t i = 0; i < transposer->layout->column_count; i++)
        if (transposer->columns[i].waiting_rows)
            append_waiting(transposer, &transposer->columns[i]);
}

static bool start_chunk(struct transposer *transposer)
{
    const struct layout *layout = transposer->layout;
    transposer->chunk = chunk_take(transposer->pool);
    for (size_t i = 0; transposer->chunk && i < layout->column_count; i++) {
        struct column *column = &transposer->columns[i];
        struct dictionary *dictionary = &transposer->dictionaries[i];
        column->out = chunk_column(transposer->chunk, i);
        column->filled_rows = 0;
        if (dictionary->text.count > MOST_DICTIONARY_BYTES &&
            !text_column_reset(dictionary, column->cache, layout, layout->columns[i].name))
            return false;
    }
    return transposer->chunk;
}

bool transposer_add(struct transposer *transposer, const struct td_batch *batch, size_t *next)
{
    if (!transposer->chunk && !start_chunk(transposer))
        return false;
    transposer->batch_number++;
    const struct td_item *item = batch->items + *next, *end = batch->items + batch->count;
    while (item < end && !transposer_is_full(transposer) && !transposer->failed) {
        item = fill_window(transposer, item, end);
        empty_window(transposer);
    }
    *next = (size_t)(item - batch->items);
    return !transposer->failed;
}

size_t transposer_row_count(const struct transposer *transposer)
{
    return transposer->rows;
}

bool transposer_is_full(const struct transposer *transposer)
{
    return transposer->rows == CHUNK_ROWS || transposer->has_many_elements;
}

bool transposer_export(struct transposer *transposer, struct ArrowArray *array)
{
    for (size_t i = 0; i < transposer->layout->column_count; i++)
        if (transposer->columns[i].out->cells)
            pad_column(&transposer->columns[i], transposer->rows);
    if (!chunk_export(transposer->chunk, transposer->rows, transposer->dictionaries, array))
        return false;
    transposer->chunk = NULL;
    transposer->rows = 0;
    transposer->has_many_elements = false;
    return true;
}
