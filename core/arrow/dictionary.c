#include "core/arrow/dictionary.h"

#include "base/utf8.h"

#include <inttypes.h>
#include <stdio.h>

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

static int32_t add_in_hex(struct dictionary *dictionary, const struct td_text *bytes)
{
    char *digits = malloc(2 * (size_t)bytes->size + 1);
    for (size_t i = 0; digits && i < bytes->size; i++)
        snprintf(digits + 2 * i, 3, "%02x", (uint8_t)bytes->data[i]);
    int32_t index = digits ? dictionary_add(dictionary, digits, 2 * (size_t)bytes->size) : -1;
    free(digits);
    return index;
}

/* A number or bytes come here only if another kind has another type under the same name. */
int32_t dictionary_add_value(struct dictionary *dictionary, const struct td_field *field,
                             union td_value value)
{
    char text[TD_MAX_APPEND + 1];
    switch (field->type) {
    case TD_FIELD_BYTES:
        return add_in_hex(dictionary, value.text);
    case TD_FIELD_TEXT:
    case TD_FIELD_IMAGE: /* an image starts with its name */
    case TD_FIELD_ADDRESSES:
        return dictionary_add(dictionary, value.text->data, value.text->size);
    case TD_FIELD_NAME:
        if (value.number < field->name_count && field->names[value.number])
            return dictionary_add(dictionary, field->names[value.number], strlen(field->names[value.number]));
        /* fall through */
    case TD_FIELD_NUMBER:
    case TD_FIELD_WIDE:
        snprintf(text, sizeof text, "%" PRIu64, value.number);
        break;
    case TD_FIELD_CUSTOM:
        *field->append(text, value.number) = '\0';
        break;
    case TD_FIELD_BOOL:
        snprintf(text, sizeof text, "%s", value.number ? "true" : "false");
        break;
    case TD_FIELD_SIGNED:
        snprintf(text, sizeof text, "%" PRId64, value.signed_number);
        break;
    case TD_FIELD_REAL:
        snprintf(text, sizeof text, "%g", value.real);
        break;
    default:
        snprintf(text, sizeof text, "0x%" PRIx64, value.number);
    }
    return dictionary_add(dictionary, text, strlen(text));
}

void dictionary_free(struct dictionary *dictionary)
{
    table_free(&dictionary->table);
    free(dictionary->offsets.items);
    free(dictionary->text.items);
    *dictionary = (struct dictionary){0};
}
