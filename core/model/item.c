/* The public helpers for items. */
#include "base/common.h"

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
    const struct td_context *context = item->context;
    const struct {
        const char *name;
        uint32_t known;
        int64_t value;
    } members[] = {
        {"offset", TD_KNOWN_STREAM, (int64_t)item->offset},
        {"stream", TD_KNOWN_STREAM, context->stream},
        {"cpu", TD_KNOWN_CPU, context->cpu},
        {"id", TD_KNOWN_ID, context->id},
        {"pid", TD_KNOWN_PID, context->pid},
        {"tid", TD_KNOWN_TID, context->tid},
        {"time", TD_KNOWN_TIME, (int64_t)context->time},
        {"ticks", TD_KNOWN_TICKS,
         context->known & TD_KNOWN_TICKS ? (int64_t)td_context_full(context)->ticks : 0},
        {"cycles", TD_KNOWN_CYCLES,
         context->known & TD_KNOWN_CYCLES ? (int64_t)td_context_full(context)->cycles : 0},
        {"guest", TD_KNOWN_GUEST, 1},
        {"assumed", TD_KNOWN_ASSUMED, 1},
    };
    if (context->known & TD_KNOWN_COMM && strcmp(name, "comm") == 0) {
        value->text = td_context_full(context)->comm;
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(members); i++)
        if ((context->known & members[i].known) && strcmp(members[i].name, name) == 0) {
            value->signed_number = members[i].value;
            return true;
        }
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
