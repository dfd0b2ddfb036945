#include "absences.h"

#include "base/field_access.h"

#include <stdio.h>

bool keys_need_binaries(const char *keys, bool by_name)
{
    char word[32];
    for (int size; sscanf(keys, " %31[a-z0-9_]%n", word, &size) == 1; keys += size + 1) {
        if (strcmp(word, "line") == 0 || (by_name && strcmp(word, "pc") == 0) || field_needs_binary(word))
            return true;
        if (keys[size] != ',')
            break;
    }
    return false;
}

bool conditions_need_binaries(const char *const *conditions)
{
    while (conditions && *conditions && !keys_need_binaries(*conditions, false))
        conditions++;
    return conditions && *conditions;
}

bool absences_next(const struct td_reader *reader, const struct problems *problems, bool needs_binaries,
                   size_t *position, struct td_absence *absence)
{
    while (td_reader_next_absence(reader, position, absence)) {
        struct table_key key = table_key_of(absence->message, strlen(absence->message));
        if ((needs_binaries || absence->has_namesake) &&
            !table_find(&problems->table, sizeof(struct problem), key))
            return true;
    }
    return false;
}
