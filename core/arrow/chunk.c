#include "core/arrow/chunk.h"

#include "base/os.h"

#include <stdatomic.h>

/* Buffers a power of two apart would compete for the same few cache lines. */
enum { STAGGER = 9 * 64, VALIDITY_SIZE = CHUNK_ROWS / 8 + 64 };

struct chunk_pool {
    atomic_size_t users; /* the stream, and each chunk that is out */
    _Atomic(struct chunk *) spare;
    const struct layout *layout;
    bool has_given;
    uint64_t zeros[CHUNK_ROWS]; /* every buffer of a column that has only nulls */
};

struct node {
    struct ArrowArray array, *child;
    const void *buffers[3];
};

struct column_memory {
    struct chunk_column column;
    ARRAY(char) dictionary; /* its offsets, then its text */
    struct node outer, inner;
};

struct chunk {
    atomic_size_t users; /* a consumer can move any node out and release it later, so each node is one */
    struct chunk_pool *pool;
    char *room, *free_room; /* for cells and validity bits */
    const void *no_validity;
    struct ArrowArray **children;
    size_t column_count;
    struct column_memory columns[];
};

static void chunk_free(struct chunk *chunk)
{
    if (!chunk)
        return;
    for (size_t i = 0; i < chunk->column_count; i++) {
        free(chunk->columns[i].column.elements.items);
        free(chunk->columns[i].column.text.items);
        free(chunk->columns[i].dictionary.items);
    }
    free(chunk->children);
    free(chunk->room);
    free(chunk);
}

struct chunk_pool *chunk_pool_open(const struct layout *layout)
{
    struct chunk_pool *pool = calloc(1, sizeof *pool);
    if (pool) {
        pool->users = 1;
        pool->layout = layout;
    }
    return pool;
}

static void leave_pool(struct chunk_pool *pool)
{
    if (--pool->users)
        return;
    chunk_free(pool->spare);
    free(pool);
}

void chunk_pool_close(struct chunk_pool *pool)
{
    if (!pool)
        return;
    chunk_free(atomic_exchange(&pool->spare, NULL));
    leave_pool(pool);
}

static size_t column_room(enum column_form form)
{
    return VALIDITY_SIZE + cell_bits(form) * CHUNK_ROWS / 8 + STAGGER;
}

/* Huge pages are quicker to touch, but would make a table of a few rows take megabytes. So the first chunk
 * does without. */
static struct chunk *chunk_create(struct chunk_pool *pool)
{
    const struct layout *layout = pool->layout;
    struct chunk *chunk = calloc(1, sizeof *chunk + layout->column_count * sizeof *chunk->columns);
    if (!chunk)
        return NULL;
    size_t room = 0;
    for (size_t i = 0; i < layout->column_count; i++)
        room += column_room(layout->columns[i].form);
    chunk->pool = pool;
    chunk->column_count = layout->column_count;
    chunk->room = pool->has_given ? os_allocate_huge(room) : aligned_alloc(64, room);
    chunk->children = calloc(layout->column_count + 1, sizeof(void *));
    pool->has_given = true;
    if (chunk->room && chunk->children)
        return chunk;
    chunk_free(chunk);
    return NULL;
}

struct chunk *chunk_take(struct chunk_pool *pool)
{
    struct chunk *chunk = atomic_exchange(&pool->spare, NULL);
    if (!chunk && !(chunk = chunk_create(pool)))
        return NULL;
    pool->users++;
    chunk->free_room = chunk->room;
    for (size_t i = 0; i < chunk->column_count; i++) {
        chunk->columns[i].column.cells = chunk->columns[i].column.validity = NULL;
        chunk->columns[i].column.elements.count = chunk->columns[i].column.text.count = 0;
    }
    return chunk;
}

void chunk_discard(struct chunk *chunk)
{
    struct chunk_pool *pool = chunk->pool;
    chunk_free(atomic_exchange(&pool->spare, chunk));
    leave_pool(pool);
}

struct chunk_column *chunk_column(struct chunk *chunk, size_t index)
{
    return &chunk->columns[index].column;
}

void chunk_open_column(struct chunk *chunk, size_t index)
{
    struct chunk_column *column = chunk_column(chunk, index);
    column->validity = memset(chunk->free_room, 0, VALIDITY_SIZE);
    enum column_form form = chunk->pool->layout->columns[index].form;
    column->cells =
        memset(chunk->free_room + VALIDITY_SIZE, 0, form == FORM_BOOL ? VALIDITY_SIZE : sizeof(int32_t));
    chunk->free_room += column_room(form);
}

static void release_array(struct ArrowArray *array)
{
    for (int64_t i = 0; i < array->n_children; i++)
        if (array->children[i]->release)
            array->children[i]->release(array->children[i]);
    if (array->dictionary && array->dictionary->release)
        array->dictionary->release(array->dictionary);
    struct chunk *chunk = array->private_data;
    array->release = NULL;
    if (--chunk->users == 0)
        chunk_discard(chunk);
}

/* Its buffers are the validity bits, of which it has none yet, and `first`. Strings have a `second`. */
static struct ArrowArray *make_node(struct chunk *chunk, struct node *node, size_t length, const void *first,
                                    const void *second)
{
    chunk->users++;
    *node = (struct node){.array = {.length = (int64_t)length,
                                    .n_buffers = second ? 3 : 2,
                                    .buffers = node->buffers,
                                    .release = release_array,
                                    .private_data = chunk},
                          .buffers = {NULL, first, second}};
    return &node->array;
}

static size_t count_nulls(const uint64_t *validity, size_t rows)
{
    size_t nulls = rows;
    for (size_t i = 0; validity && i < (rows + 63) / 64; i++)
        nulls -= ~validity[i] ? (size_t)__builtin_popcountll(validity[i]) : 64;
    return nulls;
}

static struct ArrowArray *export_dictionary(struct chunk *chunk, struct column_memory *memory,
                                            const struct dictionary *dictionary)
{
    const void *zeros = chunk->pool->zeros;
    if (!dictionary->table.count)
        return make_node(chunk, &memory->inner, 0, zeros, zeros);
    char *text = mempcpy(memory->dictionary.items, dictionary->offsets.items,
                         dictionary->offsets.count * sizeof(int32_t));
    memcpy(text, dictionary->text.items, dictionary->text.count);
    return make_node(chunk, &memory->inner, dictionary->table.count, memory->dictionary.items, text);
}

static struct ArrowArray *export_column(struct chunk *chunk, size_t index, size_t rows,
                                        const struct dictionary *dictionary)
{
    enum column_form form = chunk->pool->layout->columns[index].form;
    struct column_memory *memory = &chunk->columns[index];
    const struct chunk_column *column = &memory->column;
    const void *zeros = chunk->pool->zeros,
               *elements = column->elements.count ? column->elements.items : zeros;
    struct ArrowArray *array = make_node(chunk, &memory->outer, rows, column->cells ? column->cells : zeros,
                                         form == FORM_BYTES ? elements : NULL);
    array->null_count = (int64_t)count_nulls(column->validity, rows);
    if (array->null_count)
        memory->outer.buffers[0] = column->validity ? column->validity : zeros;
    if (form == FORM_NAMES || form == FORM_ADDRESSES) {
        const void *text = form == FORM_ADDRESSES ? NULL : column->text.count ? column->text.items : zeros;
        memory->outer.child =
            make_node(chunk, &memory->inner, column->elements.count / element_size(form), elements, text);
        array->n_children = 1;
        array->children = &memory->outer.child;
    }
    if (form == FORM_TEXT)
        array->dictionary = export_dictionary(chunk, memory, dictionary);
    return array;
}

bool chunk_export(struct chunk *chunk, size_t rows, const struct dictionary *dictionaries,
                  struct ArrowArray *array)
{
    for (size_t i = 0; i < chunk->column_count; i++) {
        size_t size = dictionaries[i].offsets.count * sizeof(int32_t) + dictionaries[i].text.count;
        if (size && !ARRAY_RESERVE(chunk->columns[i].dictionary, size))
            return false;
    }
    chunk->users = 1;
    for (size_t i = 0; i < chunk->column_count; i++)
        chunk->children[i] = export_column(chunk, i, rows, &dictionaries[i]);
    *array = (struct ArrowArray){.length = (int64_t)rows,
                                 .n_buffers = 1,
                                 .n_children = (int64_t)chunk->column_count,
                                 .buffers = &chunk->no_validity,
                                 .children = chunk->children,
                                 .release = release_array,
                                 .private_data = chunk};
    return true;
}
