#include "core/arrow/dictionary.h"

#include "base/field_text.h"
#include "base/utf8.h"

int32_t dictionary_add(struct dictionary *dictionary, const char *text, size_t size)
{
    struct table_key key = table_key_of(text, size);
    const struct table_key *known = table_find(&dictionary->table, sizeof key, key);
    if (known)
        return (int32_t)(known - (const struct table_key *)dictionary->table.entries);
    size_t index = dictionary->table.count, room = dictionary->text.count + VALID_UTF8_SIZE(size);
    if (room > INT32_MAX || !ARRAY_RESERVE(dictionary->text, room) ||
        !ARRAY_RESERVE(dictionary->offsets, index + 2) || !table_add(&dictionary->table, sizeof key, key))
        return -1;
    char *start = dictionary->text.items;
    dictionary->offsets.items[index] = (int32_t)dictionary->text.count;
    dictionary->text.count = (size_t)(put_valid_utf8(start + dictionary->text.count, text, size) - start);
    dictionary->offsets.items[index + 1] = (int32_t)dictionary->text.count;
    dictionary->offsets.count = index + 2;
    return (int32_t)index;
}

/* A number or bytes come here only if another kind has another type under the same name. */
int32_t dictionary_add_value(struct dictionary *dictionary, const struct td_field *field,
                             union td_value value)
{
    if (!ARRAY_RESERVE(dictionary->spelling, field_text_room(field, value)))
        return -1;
    struct td_text text = field_text(field, value, dictionary->spelling.items);
    return dictionary_add(dictionary, text.data, text.size);
}

void dictionary_free(struct dictionary *dictionary)
{
    table_free(&dictionary->table);
    free(dictionary->offsets.items);
    free(dictionary->text.items);
    free(dictionary->spelling.items);
    *dictionary = (struct dictionary){0};
}
