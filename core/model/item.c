/* The public helpers for items. */
#include "base/field_access.h"

#include <tracedump/item.h>

int td_kind_find_field(const struct td_kind *kind, const char *name)
{
    for (uint32_t i = 0; i < kind->field_count; i++)
        if (strcmp(kind->fields[i].name, name) == 0)
            return (int)i;
    return -1;
}

bool td_item_get(const struct td_item *item, const char *name, union td_value *value)
{
    int field = td_kind_find_field(item->kind, name);
    if (field >= 0) {
        if (td_item_has(item, (unsigned)field))
            *value = item->values[field];
        return td_item_has(item, (unsigned)field);
    }
    for (unsigned id = 0; id < COMMON_FIELDS; id++)
        if (item->context->known & common_fields[id].known && strcmp(common_fields[id].field.name, name) == 0)
            return field_access_read(&(struct field_access){&common_fields[id].field, true, id}, item, value,
                                     &(struct td_text){0});
    return false;
}

struct td_text td_text_make(const char *data, size_t size)
{
    uint8_t special = 0, commas = 0;
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = (uint8_t)data[i];
        special |= (byte < ' ') | (byte > '~') | (byte == '"') | (byte == '\\');
        commas |= byte == ',';
    }
    return (struct td_text){data, (uint32_t)min_u64(size, UINT32_MAX),
                            (special ? 0U : TD_TEXT_PLAIN) | (commas ? 0U : TD_TEXT_NO_COMMA)};
}

const char *td_level_name(uint32_t level)
{
    static const char *const names[] = {
        "overview", "header", "records", "raw",    "packet", "record", "element", "event",     "branch",
        "insn",     "range",  "sample",  "buffer", "gap",    "error",  "call",    "backtrace",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (level == BIT(i))
            return names[i];
    return NULL;
}
