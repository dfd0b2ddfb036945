/* Turns the values of a column of text into indexes in its dictionary.
 *
 * Hashing each text would cost more than all the other columns together, so a cache goes by the value's own
 * word: a number, or the address of the text. The dictionary lasts from chunk to chunk, so that an index
 * keeps its meaning, until it has grown large. */
#ifndef CORE_ARROW_TEXT_COLUMN_H
#define CORE_ARROW_TEXT_COLUMN_H

#include "base/field_access.h"
#include "core/arrow/dictionary.h"
#include "core/arrow/layout.h"

enum { TEXT_CACHE_BITS = 10 };

struct cached_text {
    uint64_t word;
    const struct td_field *field;
    uint64_t batch_number; /* a text's address can mean another text in a later batch */
    int32_t index;
};

struct text_cache {
    struct cached_text texts[1 << TEXT_CACHE_BITS];
};

/* Starts the dictionary afresh, with every name that the column's fields declare. A column that has no other
 * text then has the same dictionary in all chunks, which some of Arrow's operations need. False when memory
 * runs out. */
bool text_column_reset(struct dictionary *dictionary, struct text_cache *cache, const struct layout *layout,
                       const char *name);

/* The index of each of a field's names, which no reset changes, or -1 for a value that has none. One more -1
 * follows. NULL when memory runs out. */
int32_t *text_column_name_indexes(struct dictionary *dictionary, const struct td_field *field,
                                  struct arena *arena);

/* The value of a field that is the same for all items of the kind, or else NULL. */
static inline const char *constant_text(const struct field_access *access, const struct td_kind *kind)
{
    if (!access->is_common)
        return NULL;
    return access->index == COMMON_TYPE ? kind->type : access->index == COMMON_NAME ? kind->name : NULL;
}

int32_t text_column_look_up(struct dictionary *dictionary, struct cached_text *cached,
                            const struct td_field *field, union td_value value, uint64_t batch_number);

/* -1 when memory runs out. */
static ALWAYS_INLINE int32_t text_column_index(struct dictionary *dictionary, struct text_cache *cache,
                                               const struct td_field *field, union td_value value,
                                               uint64_t batch_number)
{
    struct cached_text *cached = &cache->texts[cache_slot(value.number, TEXT_CACHE_BITS)];
    if (LIKELY(cached->word == value.number && cached->field == field &&
               cached->batch_number >= batch_number))
        return cached->index;
    return text_column_look_up(dictionary, cached, field, value, batch_number);
}

#endif
