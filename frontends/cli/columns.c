#include "cli/columns.h"

#include "base/array.h"
#include "base/field_access.h"
#include "cli/values.h"
#include "figures.h"

typedef ARRAY(const struct td_kind *) kind_array;

static bool contains(const char *const *list, const char *word)
{
    return list && is_one_of(word, list);
}

static bool add_once(struct arena *arena, const char *const **list, const char *word)
{
    return contains(*list, word) || list_append(arena, list, word);
}

static bool gather(kind_array *kinds, const char *format, uint32_t levels)
{
    const struct td_kind *kind;
    for (size_t i = 0; (kind = td_kind_get(format, i)); i++)
        if (kind->level & levels && !ARRAY_PUSH(*kinds, kind))
            return false;
    return true;
}

const char *const *columns_of_levels(struct arena *arena, const char *format, uint32_t levels)
{
    const char *const *columns = columns_of_trace_kinds(arena, kinds_of_levels(arena, format, levels));
    if (!columns)
        complain("out of memory");
    return columns;
}

bool columns_apply(struct options *options, const char *const *offered)
{
    const char *const *asked = options->style.columns, *const *columns = NULL;
    if (!asked)
        return true;
    if (!offered || (options->style.format == FORMAT_CSV && !list_append(&options->arena, &columns, "type")))
        return false;
    size_t count = 0;
    while (offered[count])
        count++;
    for (; *asked; asked++)
        if (choose("field", *asked, offered, count) < 0 || !add_once(&options->arena, &columns, *asked))
            return false;
    options->style.columns = columns;
    return true;
}

static const struct td_field listing_fields[] = {
    {.name = "item", .type = TD_FIELD_TEXT},
    {.name = "field", .type = TD_FIELD_TEXT},
    {.name = "form", .type = TD_FIELD_TEXT},
    {.name = "meaning", .type = TD_FIELD_TEXT},
};

static const struct td_kind listing_kind = {
    "field",
    NULL,
    TD_LEVEL_OVERVIEW,
    0,
    "{item}{>15}{field}{>36}{form}{>45}{meaning}",
    listing_fields,
    COUNT_OF(listing_fields),
};

static void print_field(struct console *console, const char *type, const struct td_field *field)
{
    static const char *const forms[] = {
        [TD_FIELD_NUMBER] = "number", [TD_FIELD_SIGNED] = "number", [TD_FIELD_WIDE] = "decimal",
        [TD_FIELD_ADDRESS] = "0x",    [TD_FIELD_BOOL] = "bool",     [TD_FIELD_REAL] = "number",
        [TD_FIELD_NAME] = "text",     [TD_FIELD_FLAGS] = "names",   [TD_FIELD_CUSTOM] = "text",
        [TD_FIELD_TEXT] = "text",     [TD_FIELD_BYTES] = "hex",     [TD_FIELD_ADDRESSES] = "0x-list",
        [TD_FIELD_IMAGE] = "text",
    };
    const char *const words[] = {type, field->name, forms[field->type], field->help};
    struct td_text texts[COUNT_OF(words)];
    union td_value values[COUNT_OF(words)];
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        texts[i] = td_text_make(words[i], strlen(words[i]));
        values[i].text = &texts[i];
    }
    console_print_item(console, report_item(&listing_kind, values, COUNT_OF(words)));
}

/* Kinds of one type share a listing, in which a field stands once for each form that it takes. */
static bool print_type(struct arena *arena, struct console *console, const kind_array *kinds,
                       const char *type)
{
    const char *const *shown = NULL;
    ARRAY_EACH (kind, *kinds)
        for (uint32_t i = 0; strcmp((*kind)->type, type) == 0 && i < (*kind)->field_count; i++) {
            const struct td_field *field = &(*kind)->fields[i];
            const char *key = arena_format(arena, "%s %d", field->name, field->type);
            if (key && !contains(shown, key))
                print_field(console, type, field);
            if (!key || !add_once(arena, &shown, key))
                return false;
        }
    return true;
}

bool list_fields(struct options *options, struct console *console)
{
    const struct td_selection *selection = &options->selection;
    uint32_t levels = selection->levels ? selection->levels : UINT32_MAX;
    kind_array kinds = {0};
    struct td_format format;
    bool sound = true;
    for (size_t i = 0; td_format_get(i, &format); i++)
        if (!selection->format || strcmp(selection->format, format.name) == 0)
            sound = sound && gather(&kinds, format.name, levels);
    sound = sound && gather(&kinds, NULL, levels);
    const struct report *const reports[] = {&check_report,    &top_report,     &sharing_report,
                                            &annotate_report, &profile_report, &top_calls_report};
    for (size_t i = 0; i < COUNT_OF(reports) && !selection->levels; i++)
        for (const struct td_kind *const *kind = reports[i]->kinds; kind && *kind; kind++)
            sound = sound && ARRAY_PUSH(kinds, *kind);

    console_begin_table(console, &listing_kind);
    for (unsigned id = 0; id < COMMON_FIELDS; id++)
        if (id < COMMON_COMM || common_fields[id].levels & levels)
            print_field(console, id < COMMON_COMM ? "any" : "decoded", &common_fields[id].field);
    const char *const *types = NULL;
    ARRAY_EACH (kind, kinds)
        if (sound && !contains(types, (*kind)->type))
            sound = print_type(&options->arena, console, &kinds, (*kind)->type) &&
                    list_append(&options->arena, &types, (*kind)->type);
    free(kinds.items);
    return sound;
}
