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

/* The same, and also so that one item never stands for executions that differ in the field. For a field of
 * the context, such as `tid`, the caller must set TD_SELECT_SUM_BY_THREAD itself. */
uint32_t flags_to_tell_apart(uint32_t flags, const char *name);

/* Whether the field's value comes from a binary's symbols or debug information. */
bool field_needs_binary(const char *name);

bool field_names_thread(const char *name);

/* Whether it is a field of the shared kinds that sampled trace fills in, and traced flow never does. */
bool field_needs_sampling(const char *name);

/* For a common field that has a `known` bit, which the item must have. */
static ALWAYS_INLINE union td_value common_field_value(const struct td_item *item, enum common_field_id id)
{
    const struct td_context *context = item->context;
    switch (id) {
    case COMMON_STREAM:
        return (union td_value){.number = context->stream};
    case COMMON_CPU:
        return (union td_value){.signed_number = context->cpu};
    case COMMON_ID:
        return (union td_value){.number = context->id};
    case COMMON_PID:
        return (union td_value){.signed_number = context->pid};
    case COMMON_TID:
        return (union td_value){.signed_number = context->tid};
    case COMMON_TIME:
        return (union td_value){.number = context->time};
    case COMMON_OFFSET:
        return (union td_value){.number = item->offset};
    case COMMON_COMM:
        return (union td_value){.text = td_context_full(context)->comm};
    case COMMON_TICKS:
        return (union td_value){.number = td_context_full(context)->ticks};
    case COMMON_CYCLES:
        return (union td_value){.number = td_context_full(context)->cycles};
    default: /* a bit of `known` is all there is to it */
        return (union td_value){.number = true};
    }
}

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
    if (known) {
        *value = common_field_value(item, access->index);
        return true;
    }
    value->text = room;
    if (access->index == COMMON_BYTES) {
        *room = (struct td_text){(const char *)item->bytes, (uint32_t)item->size, 0};
        return item->size;
    }
    const char *constant = access->index == COMMON_TYPE ? item->kind->type : item->kind->name;
    *room = (struct td_text){constant, (uint32_t)strlen(constant), 0};
    return true;
}

#endif
