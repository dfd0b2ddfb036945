#include "core/arrow/text_column.h"

static bool add_declared_names(struct dictionary *dictionary, const struct td_kind *kind, const char *name)
{
    struct field_access access = field_access_find(kind, name);
    const struct td_field *field = access.field;
    const char *constant = constant_text(&access, kind);
    if (constant)
        return dictionary_add(dictionary, constant, strlen(constant)) >= 0;
    for (uint32_t i = 0; field && i < field->name_count; i++)
        if (field->names[i] && dictionary_add(dictionary, field->names[i], strlen(field->names[i])) < 0)
            return false;
    return true;
}

bool text_column_reset(struct dictionary *dictionary, struct text_cache *cache, const struct layout *layout,
                       const char *name)
{
    dictionary_free(dictionary);
    memset(cache, 0, sizeof *cache);
    for (const struct td_kind *const *kind = layout->kinds; *kind; kind++)
        if (!add_declared_names(dictionary, *kind, name))
            return false;
    return true;
}

int32_t *text_column_name_indexes(struct dictionary *dictionary, const struct td_field *field,
                                  struct arena *arena)
{
    int32_t *indexes = arena_alloc(arena, (field->name_count + 1) * sizeof *indexes);
    for (uint32_t i = 0; indexes && i <= field->name_count; i++) {
        const char *name = i < field->name_count ? field->names[i] : NULL;
        indexes[i] = name ? dictionary_add(dictionary, name, strlen(name)) : -1;
    }
    return indexes;
}

int32_t text_column_look_up(struct dictionary *dictionary, struct cached_text *cached,
                            const struct td_field *field, union td_value value, uint64_t batch_number)
{
    bool can_change = field->type == TD_FIELD_TEXT || field->type == TD_FIELD_ADDRESSES;
    bool is_unchanged = can_change && cached->word == value.number && cached->field == field &&
                        dictionary_has_at(dictionary, cached->index, value.text);
    int32_t index = is_unchanged ? cached->index : dictionary_add_value(dictionary, field, value);
    if (index >= 0)
        *cached = (struct cached_text){value.number, field, can_change ? batch_number : UINT64_MAX, index};
    return index;
}
