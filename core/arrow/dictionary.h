/* The distinct texts of a column, numbered in the order of their arrival and laid out as Arrow has strings.
 */
#ifndef CORE_ARROW_DICTIONARY_H
#define CORE_ARROW_DICTIONARY_H

#include "base/array.h"
#include "base/table.h"

#include <tracedump/item.h>

/* Zero it to start. */
struct dictionary {
    struct table table;     /* its count is that of the texts */
    ARRAY(int32_t) offsets; /* where each text starts, and where the last ends */
    ARRAY(char) text;
    ARRAY(char) spelling; /* of the value in hand */
};

/* Each returns the text's index, or -1 when memory runs out. Arrow's strings must be UTF-8, so any other byte
 * is kept as \xNN. */
int32_t dictionary_add(struct dictionary *dictionary, const char *text, size_t size);
int32_t dictionary_add_value(struct dictionary *dictionary, const struct td_field *field,
                             union td_value value);

static inline bool dictionary_has_at(const struct dictionary *dictionary, int32_t index,
                                     const struct td_text *text)
{
    const int32_t *offsets = &dictionary->offsets.items[index];
    return (uint32_t)(offsets[1] - offsets[0]) == text->size &&
           memcmp(dictionary->text.items + offsets[0], text->data, text->size) == 0;
}

/* For a cache of 2^bits entries that goes by a value's word. */
static inline size_t cache_slot(uint64_t word, unsigned bits)
{
    return (size_t)(word * GOLDEN_RATIO >> (64 - bits));
}

/* Leaves it empty. */
void dictionary_free(struct dictionary *dictionary);

#endif
