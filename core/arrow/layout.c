#include "core/arrow/layout.h"

#include "base/array.h"
#include "base/columns.h"
#include "base/field_access.h"
#include "base/suggest.h"
#include "core/model/error.h"

static enum column_form form_of(enum td_field_type type)
{
    static const enum column_form forms[] = {
        [TD_FIELD_NUMBER] = FORM_INT64, [TD_FIELD_SIGNED] = FORM_INT64,
        [TD_FIELD_WIDE] = FORM_UINT64,  [TD_FIELD_ADDRESS] = FORM_UINT64,
        [TD_FIELD_BOOL] = FORM_BOOL,    [TD_FIELD_REAL] = FORM_REAL,
        [TD_FIELD_NAME] = FORM_TEXT,    [TD_FIELD_FLAGS] = FORM_NAMES,
        [TD_FIELD_CUSTOM] = FORM_TEXT,  [TD_FIELD_TEXT] = FORM_TEXT,
        [TD_FIELD_BYTES] = FORM_BYTES,  [TD_FIELD_ADDRESSES] = FORM_ADDRESSES,
        [TD_FIELD_IMAGE] = FORM_TEXT,
    };
    return forms[type];
}

/* Two kinds can give one name different types. The column takes a form that holds both: text, if no other. */
static enum column_form common_form(const struct layout *layout, const char *name)
{
    const uint64_t small = BIT(TD_FIELD_NUMBER) | BIT(TD_FIELD_BOOL);
    uint64_t types = 0;
    for (const struct td_kind *const *kind = layout->kinds; *kind; kind++) {
        const struct td_field *field = field_access_find(*kind, name).field;
        types |= field ? BIT(field->type) : 0;
    }
    if (types && !(types & (types - 1)))
        return form_of((enum td_field_type)__builtin_ctzll(types));
    if (types && !(types & ~(small | BIT(TD_FIELD_SIGNED))))
        return FORM_INT64;
    return types && !(types & ~(small | BIT(TD_FIELD_WIDE) | BIT(TD_FIELD_ADDRESS))) ? FORM_UINT64
                                                                                     : FORM_TEXT;
}

/* A recording with no trace still gives the columns of a format that has the level, so that code which reads
 * many recordings finds what it expects. */
static const char *format_of_columns(const struct td_reader *reader, uint32_t levels)
{
    struct td_format format;
    if (td_reader_format(reader, &format) && format.levels & levels)
        return format.name;
    for (size_t i = 0; td_format_get(i, &format); i++)
        if (format.levels & levels)
            return format.name;
    return NULL;
}

/* The header's kinds are made from the file, so they are found by reading it. Live input could not be read a
 * second time, but selecting the overview too makes the reader keep all of it. If that fails, so will the
 * caller's own selection, which then tells why. */
static const struct td_kind *const *add_header_kinds(struct arena *arena, struct td_reader *reader,
                                                     const struct td_kind *const *listed)
{
    ARRAY(const struct td_kind *) kinds = {0};
    const struct td_selection selection = {.size = sizeof selection,
                                           .levels = TD_LEVEL_HEADER | TD_LEVEL_OVERVIEW};
    if (td_reader_select(reader, &selection, NULL) != TD_OK)
        return listed;
    bool sound = true;
    for (const struct td_batch *batch; sound && (batch = td_reader_next(reader, NULL));)
        for (const struct td_item *item = batch->items; sound && item < batch->items + batch->count; item++)
            if (item->kind->level == TD_LEVEL_HEADER && (!kinds.count || *ARRAY_LAST(kinds) != item->kind))
                sound = ARRAY_PUSH(kinds, item->kind);
    do
        sound = sound && ARRAY_PUSH(kinds, *listed);
    while (*listed++);
    const void *all = sound ? arena_copy(arena, kinds.items, kinds.count * sizeof(void *)) : NULL;
    free(kinds.items);
    return all;
}

/* Those of the selected levels, and gaps and errors. */
static const struct td_kind *const *list_kinds(struct arena *arena, struct td_reader *reader,
                                               const struct td_selection *selection)
{
    const char *format = selection->format ? selection->format : format_of_columns(reader, selection->levels);
    const struct td_kind *const *kinds = kinds_of_levels(arena, format, selection->levels | PROBLEM_LEVELS);
    return kinds && selection->levels & TD_LEVEL_HEADER ? add_header_kinds(arena, reader, kinds) : kinds;
}

static const struct td_kind *const *keep_levels(struct arena *arena, const struct td_kind *const *kinds,
                                                uint32_t levels)
{
    size_t count = 0;
    while (kinds && kinds[count])
        count++;
    const struct td_kind **kept = kinds ? arena_alloc(arena, (count + 1) * sizeof(void *)) : NULL;
    for (size_t i = 0, kept_count = 0; kept && i < count; i++)
        if (kinds[i]->level & levels)
            kept[kept_count++] = kinds[i];
    return kept;
}

static void add_column(struct layout *layout, const char *name)
{
    for (size_t i = 0; i < layout->column_count; i++)
        if (strcmp(layout->columns[i].name, name) == 0)
            return;
    layout->columns[layout->column_count++] = (struct column_layout){name, common_form(layout, name)};
}

enum td_status layout_init(struct layout *layout, struct td_reader *reader,
                           const struct td_selection *selection, const char *const *asked,
                           bool must_show_problems, struct td_error *error)
{
    struct arena *arena = &layout->arena;
    uint32_t problem_levels = must_show_problems ? PROBLEM_LEVELS : columns_problem_levels(asked);
    layout->levels = selection->levels | problem_levels;
    const struct td_kind *const *kinds = list_kinds(arena, reader, selection);
    layout->kinds = keep_levels(arena, kinds, layout->levels);
    const char *const *offered = columns_of_trace_kinds(arena, kinds);
    const char *const *names =
        asked ? asked : columns_of_trace_kinds(arena, keep_levels(arena, kinds, selection->levels));
    size_t count = 0;
    while (offered && offered[count])
        count++;
    layout->columns = arena_alloc(arena, count * sizeof *layout->columns);
    if (!layout->kinds || !offered || !names || !layout->columns)
        return error_set(error, TD_NO_MEMORY, OUT_OF_MEMORY);
    if (!*names)
        return error_set(error, TD_BAD_CALL, "the list of fields is empty");
    if (problem_levels)
        add_column(layout, "type");
    for (; *names; names++) {
        size_t index = 0;
        while (index < count && strcmp(offered[index], *names) != 0)
            index++;
        if (index == count) {
            struct line line = {.size = 0};
            describe_unknown(&line, "field", *names, offered, count);
            return error_set(error, TD_BAD_CALL, "%s", line.text);
        }
        add_column(layout, offered[index]);
    }
    if (must_show_problems) {
        add_column(layout, "cause");
        add_column(layout, "message");
    }
    return TD_OK;
}
