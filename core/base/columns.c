#include "base/columns.h"

#include "base/array.h"
#include "base/field_access.h"

const struct td_kind *const *kinds_of_levels(struct arena *arena, const char *format, uint32_t levels)
{
    ARRAY(const struct td_kind *) kinds = {0};
    const struct td_kind *kind;
    bool sound = true;
    for (int is_shared = !format; is_shared < 2; is_shared++)
        for (size_t i = 0; sound && (kind = td_kind_get(is_shared ? NULL : format, i)); i++)
            sound = !(kind->level & levels) || ARRAY_PUSH(kinds, kind);
    const void *list = sound && ARRAY_PUSH(kinds, NULL)
                           ? arena_copy(arena, kinds.items, kinds.count * sizeof(void *))
                           : NULL;
    free(kinds.items);
    return list;
}

/* The list has room for it. */
static void add_once(const char **columns, const char *name)
{
    while (*columns && strcmp(*columns, name) != 0)
        columns++;
    *columns = name;
}

static void add_common_columns(const char **columns, const struct td_kind *const *kinds, unsigned first,
                               unsigned end)
{
    for (unsigned id = first; id < end; id++)
        for (const struct td_kind *const *kind = kinds; *kind; kind++)
            if (kind_has_common_field(*kind, id))
                add_once(columns, common_fields[id].field.name);
}

/* Columns keep their places from release to release. So the fields that 0.1.0 lacked, which start at a
 * place's `file` or at `nse`, come after the earlier ones of all the level's kinds. */
static uint32_t early_field_count(const struct td_kind *kind)
{
    int inlined = td_kind_find_field(kind, "inlined"), nse = td_kind_find_field(kind, "nse");
    return inlined > 0 ? (uint32_t)inlined - TD_SOURCE_INLINED : nse > 0 ? (uint32_t)nse : kind->field_count;
}

/* For the same reason, the common fields from COMMON_COMM on come last. */
static const char *const *list_columns(struct arena *arena, const struct td_kind *const *kinds,
                                       unsigned common_end)
{
    size_t most = COMMON_FIELDS;
    for (const struct td_kind *const *kind = kinds; *kind; kind++)
        most += (*kind)->field_count;
    const char **columns = arena_alloc(arena, (most + 1) * sizeof *columns);
    if (!columns)
        return NULL;
    add_once(columns, "type");
    add_common_columns(columns, kinds, 0, COMMON_COMM);
    for (int is_late = 0; is_late < 2; is_late++)
        for (const struct td_kind *const *kind = kinds; *kind; kind++)
            for (uint32_t i = 0, end = is_late ? (*kind)->field_count : early_field_count(*kind); i < end;
                 i++)
                add_once(columns, (*kind)->fields[i].name);
    add_common_columns(columns, kinds, COMMON_COMM, common_end);
    return columns;
}

const char *const *columns_of_kinds(struct arena *arena, const struct td_kind *const *kinds)
{
    return list_columns(arena, kinds, COMMON_COMM);
}

const char *const *columns_of_trace_kinds(struct arena *arena, const struct td_kind *const *kinds)
{
    return kinds ? list_columns(arena, kinds, COMMON_FIELDS) : NULL;
}

uint32_t columns_problem_levels(const char *const *asked)
{
    for (; asked && *asked; asked++)
        if (strcmp(*asked, "cause") == 0 || strcmp(*asked, "message") == 0)
            return PROBLEM_LEVELS;
    return 0;
}
