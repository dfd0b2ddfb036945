/* Declaring a kind's fields and filling in an item's, for the library and for reports alike. */
#ifndef BASE_FIELDS_H
#define BASE_FIELDS_H

#include "base/common.h"

#include <tracedump/item.h>

/* clang-format off */
#define FIELD(field_name, field_type, about) {.name = (field_name), .type = TD_FIELD_##field_type, .help = (about)}
#define NAMED_FIELD(field_name, field_type, about, table) \
    {.name = (field_name), .type = TD_FIELD_##field_type, .help = (about), .names = (table), .name_count = COUNT_OF(table)}
#define CUSTOM_FIELD(field_name, about, function) \
    {.name = (field_name), .type = TD_FIELD_CUSTOM, .help = (about), .append = (function)}

/* Inside a td_kind's initialiser: its fields, from a named array or listed in place. */
#define FIELD_TABLE(table) .fields = (table), .field_count = COUNT_OF(table)
#define FIELDS(...) FIELD_TABLE(((const struct td_field[]){__VA_ARGS__}))
/* clang-format on */

static inline void item_set(struct td_item *item, unsigned field, uint64_t value)
{
    item->values[field].number = value;
    item->present |= BIT(field);
}

static ALWAYS_INLINE void item_set_if(struct td_item *item, unsigned field, bool present, uint64_t value)
{
    item->values[field].number = value;
    item->present |= present * BIT(field);
}

/* NULL leaves the field absent. */
static inline void item_set_text(struct td_item *item, unsigned field, const struct td_text *text)
{
    item->values[field].text = text;
    item->present |= (uint64_t)(text != NULL) << field;
}

static inline void item_set_bytes(struct td_item *item, const uint8_t *bytes, size_t size)
{
    item->bytes = bytes;
    item->size = size;
}

#endif
