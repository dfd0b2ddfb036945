/* The memory of one Arrow record batch. It is called a chunk here, to tell it from a td_batch of items.
 *
 * A chunk belongs to the consumer once it is exported, and can outlive its stream. Touching new memory costs
 * more than filling it, so a chunk that is released goes back to its pool for the next one. */
#ifndef CORE_ARROW_CHUNK_H
#define CORE_ARROW_CHUNK_H

#include "base/array.h"
#include "core/arrow/dictionary.h"
#include "core/arrow/layout.h"

#include <tracedump/arrow.h>

enum { CHUNK_ROWS = 16 * 1024 };

struct chunk_column {
    /* These two are NULL until the column has a value. A cell is a number, a bit, an index into the
     * dictionary, or the offset at which a row's elements start; one more of those marks the end. */
    void *cells;
    uint64_t *validity;
    /* What the lists or byte strings hold. For a list of names, that is where each name ends in `text`. */
    ARRAY(uint8_t) elements;
    ARRAY(char) text;
};

struct chunk_pool;
struct chunk;

/* Each is NULL when memory runs out. The layout must last until the pool is closed. */
struct chunk_pool *chunk_pool_open(const struct layout *layout);
struct chunk *chunk_take(struct chunk_pool *pool);
void chunk_pool_close(struct chunk_pool *pool);

struct chunk_column *chunk_column(struct chunk *chunk, size_t index);

/* Gives a column its buffers, with a spare word after any bits. Bits and the first offset are clear, and
 * other cells hold garbage. */
void chunk_open_column(struct chunk *chunk, size_t index);

/* Makes the chunk an ArrowArray, with a copy of each column's dictionary. If memory runs out, it is false and
 * the chunk is still the caller's. */
bool chunk_export(struct chunk *chunk, size_t rows, const struct dictionary *dictionaries,
                  struct ArrowArray *array);
void chunk_discard(struct chunk *chunk);

/* In bytes; 0 for a form that has no elements. */
static inline size_t element_size(enum column_form form)
{
    return form == FORM_BYTES ? 1 : form == FORM_NAMES ? 4 : form == FORM_ADDRESSES ? 8 : 0;
}

static inline size_t cell_bits(enum column_form form)
{
    return form == FORM_BOOL ? 1 : form < FORM_BOOL ? 64 : 32;
}

#endif
