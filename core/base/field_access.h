/* Reaching a field by name, whether it is a kind's own or one of the common fields that an item has through
 * its context, its kind and its place. Find it once for each kind, and then read it from any item. */
#ifndef BASE_FIELD_ACCESS_H
#define BASE_FIELD_ACCESS_H

#include "base/fields.h"

static inline bool is_one_of(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names;
}

#define IS_ONE_OF(name, ...) is_one_of(name, (const char *const[]){__VA_ARGS__, NULL})

enum common_field_id {
    COMMON_TYPE,
    COMMON_NAME,
    COMMON_STREAM,
    COMMON_CPU,
    COMMON_ID,
    COMMON_PID,
    COMMON_TID,
    COMMON_TIME,
    COMMON_OFFSET,
    COMMON_BYTES,
    COMMON_COMM, /* as columns, this and the rest come after every kind's own fields */
    COMMON_TICKS,
    COMMON_CYCLES,
    COMMON_GUEST,
    COMMON_ASSUMED,
    COMMON_FIELDS,
};

struct common_field {
    struct td_field field;
    uint32_t known;  /* the td_known bit without which it is absent, or 0 */
    uint32_t levels; /* those whose items can have it */
};

extern const struct common_field common_fields[COMMON_FIELDS];

bool kind_has_common_field(const struct td_kind *kind, enum common_field_id id);

struct field_access {
    const struct td_field *field; /* NULL if the kind has none of that name */
    bool is_common;
    unsigned index; /* among the kind's fields, or a common_field_id */
};

struct field_access field_access_find(const struct td_kind *kind, const char *name);

/* The names of a kind's own fields and then of its common ones. NULL past the last. */
const char *kind_field_name(const struct td_kind *kind, size_t index);

/* Some fields are worked out only on request. Returns the td_select_flags, changed so that this one is. */
uint32_t flags_for_field(uint32_t flags, const char *name);

/* The same, and so that flow which differs in that field comes in different items. The context is another
 * matter: a sum has none unless TD_SELECT_SUM_BY_THREAD is set. */
uint32_t flags_to_tell_apart(uint32_t flags, const char *name);

/* Whether the field's value comes from a binary's symbols or debug information. */
bool field_needs_binary(const char *name);

bool field_names_thread(const char *name);

/* Whether it is a field of the shared kinds that sampled trace fills in, and traced flow never does. */
bool field_needs_sampling(const char *name);

/* False if it was not recorded. `room` holds the text of a field that has no td_text of its own. */
static ALWAYS_INLINE bool field_access_read(const struct field_access *access, const struct td_item *item,
                                            union td_value *value, struct td_text *room)
{
    if (LIKELY(!access->is_common)) {
        *value = item->values[access->index];
        return td_item_has(item, access->index);
    }
    const struct td_context *context = item->context;
    uint32_t known = common_fields[access->index].known;
    if (access->index >= COMMON_GUEST) {
        value->number = (context->known & known) != 0;
        return true;
    }
    if (known & ~context->known)
        return false;
    switch (access->index) {
    case COMMON_STREAM:
        value->number = context->stream;
        return true;
    case COMMON_CPU:
        value->signed_number = context->cpu;
        return true;
    case COMMON_ID:
        value->number = context->id;
        return true;
    case COMMON_PID:
        value->signed_number = context->pid;
        return true;
    case COMMON_TID:
        value->signed_number = context->tid;
        return true;
    case COMMON_TIME:
        value->number = context->time;
        return true;
    case COMMON_OFFSET:
        value->number = item->offset;
        return true;
    case COMMON_COMM:
        value->text = td_context_full(context)->comm;
        return true;
    case COMMON_TICKS:
        value->number = td_context_full(context)->ticks;
        return true;
    case COMMON_CYCLES:
        value->number = td_context_full(context)->cycles;
        return true;
    case COMMON_BYTES:
        *room = (struct td_text){(const char *)item->bytes, (uint32_t)item->size, 0};
        value->text = room;
        return item->size;
    default:
        room->data = access->index == COMMON_TYPE ? item->kind->type : item->kind->name;
        *room = (struct td_text){room->data, (uint32_t)strlen(room->data), 0};
        value->text = room;
        return true;
    }
}

#endif
