#include "base/field_text.h"

#include <inttypes.h>
#include <stdio.h>

/* NULL if that value or bit has none. */
static const char *name_of(const struct td_field *field, uint64_t index)
{
    return index < field->name_count ? field->names[index] : NULL;
}

size_t field_text_room(const struct td_field *field, union td_value value)
{
    size_t room = TD_MAX_APPEND + 1;
    if (field->type == TD_FIELD_BYTES || field->type == TD_FIELD_ADDRESSES)
        return room + 3 * (size_t)value.text->size;
    for (uint64_t left = field->type == TD_FIELD_FLAGS ? value.number : 0; left; left &= left - 1) {
        const char *name = name_of(field, (unsigned)__builtin_ctzll(left));
        room += 1 + strlen(name ? name : "bit63");
    }
    return room;
}

static char *put_flags(char *out, const struct td_field *field, uint64_t flags)
{
    for (uint64_t left = flags; left; left &= left - 1) {
        unsigned bit = (unsigned)__builtin_ctzll(left);
        out = stpcpy(out, left == flags ? "" : ",");
        out = name_of(field, bit) ? stpcpy(out, name_of(field, bit)) : out + sprintf(out, "bit%u", bit);
    }
    return out;
}

static char *put_value(char *out, const struct td_field *field, union td_value value)
{
    switch (field->type) {
    case TD_FIELD_SIGNED:
        return out + sprintf(out, "%" PRId64, value.signed_number);
    case TD_FIELD_ADDRESS:
        return out + sprintf(out, "0x%" PRIx64, value.number);
    case TD_FIELD_BOOL:
        return stpcpy(out, value.number ? "true" : "false");
    case TD_FIELD_REAL:
        return out + sprintf(out, "%g", value.real);
    case TD_FIELD_FLAGS:
        return put_flags(out, field, value.number);
    case TD_FIELD_CUSTOM:
        return field->append(out, value.number);
    case TD_FIELD_BYTES:
        for (size_t i = 0; i < value.text->size; i++)
            out += sprintf(out, "%02x", (uint8_t)value.text->data[i]);
        return out;
    case TD_FIELD_ADDRESSES:
        for (size_t i = 0; i + sizeof(uint64_t) <= value.text->size; i += sizeof(uint64_t))
            out +=
                sprintf(out, "%s0x%" PRIx64, i ? "," : "", load_le(value.text->data + i, sizeof(uint64_t)));
        return out;
    default:
        return out + sprintf(out, "%" PRIu64, value.number);
    }
}

struct td_text field_text(const struct td_field *field, union td_value value, char *room)
{
    if (field->type == TD_FIELD_TEXT || field->type == TD_FIELD_IMAGE)
        return field->type == TD_FIELD_TEXT ? *value.text : value.image->name;
    const char *name = field->type == TD_FIELD_NAME ? name_of(field, value.number) : NULL;
    return name ? (struct td_text){name, (uint32_t)strlen(name), 0}
                : (struct td_text){room, (uint32_t)(put_value(room, field, value) - room), 0};
}
