#include "cli/columns.h"

#include "base/array.h"
#include "base/fields.h"
#include "cli/values.h"

typedef ARRAY(const struct td_kind *) kind_array;

static const struct td_field members[] = {
    {.name = "type", .type = TD_FIELD_TEXT, .help = "what the item is"},
    {.name = "name", .type = TD_FIELD_TEXT, .help = "which packet, element, event or record"},
    {.name = "stream", .type = TD_FIELD_NUMBER, .help = "the index of its stream"},
    {.name = "cpu", .type = TD_FIELD_NUMBER, .help = "the CPU"},
    {.name = "id", .type = TD_FIELD_NUMBER, .help = "the CoreSight trace ID"},
    {.name = "pid", .type = TD_FIELD_SIGNED, .help = "the process"},
    {.name = "tid", .type = TD_FIELD_SIGNED, .help = "the thread"},
    {.name = "time", .type = TD_FIELD_WIDE, .help = "nanoseconds on perf's clock"},
    {.name = "offset", .type = TD_FIELD_NUMBER, .help = "the place in the stream"},
    {.name = "bytes", .type = TD_FIELD_BYTES, .help = "its bytes"},
};

/* Columns keep their places from release to release, so these come after every kind's own fields. */
static const struct {
    struct td_field field;
    uint32_t levels;
} later_members[] = {
    {FIELD("comm", TEXT, "the thread's name at that time"), TRACKED_LEVELS},
    {FIELD("ticks", WIDE, "the trace's own latest timestamp"), TRACKED_LEVELS},
    {FIELD("cycles", NUMBER, "cycles since the last item of its level that had them"), EXECUTION_LEVELS},
    {FIELD("guest", BOOL, "the code is a guest's"), TRACKED_LEVELS},
    {FIELD("assumed", BOOL, "the code was read from a file that the running system patches"),
     TRACKED_LEVELS & ~TD_LEVEL_RECORD},
};

static bool contains(const char *const *list, const char *word)
{
    for (; list && *list; list++)
        if (strcmp(*list, word) == 0)
            return true;
    return false;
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

static bool has_member(const struct td_kind *kind, const char *name)
{
    if (strcmp(name, "name") == 0)
        return kind->name;
    if (strcmp(name, "bytes") == 0)
        return kind->flags & TD_KIND_BYTES;
    return kind->level != TD_LEVEL_RECORD || strcmp(name, "id") != 0;
}

/* A level can have many kinds, and the columns of a place's source, or `nse`, come after those of them all.
 */
static uint32_t early_field_count(const struct td_kind *kind)
{
    int inlined = td_kind_find_field(kind, "inlined"), nse = td_kind_find_field(kind, "nse");
    return inlined > 0 ? (uint32_t)inlined - TD_SOURCE_INLINED : nse > 0 ? (uint32_t)nse : kind->field_count;
}

/* Whether it is this field of a place, or of either end of a branch. */
static bool is_place_field(const char *column, const char *field)
{
    size_t prefix = !strncmp(column, "from_", 5) ? 5 : !strncmp(column, "to_", 3) ? 3 : 0;
    return strcmp(column + prefix, field) == 0;
}

const char *const *columns_of_kinds(struct arena *arena, const struct td_kind *const *kinds)
{
    const char *const *columns = NULL;
    bool sound = list_append(arena, &columns, "type");
    for (size_t i = 0; i < COUNT_OF(members); i++)
        for (const struct td_kind *const *kind = kinds; *kind; kind++)
            sound =
                sound && (!has_member(*kind, members[i].name) || add_once(arena, &columns, members[i].name));
    for (int is_late = 0; is_late < 2; is_late++)
        for (const struct td_kind *const *kind = kinds; *kind; kind++)
            for (uint32_t i = 0; i < (is_late ? (*kind)->field_count : early_field_count(*kind)); i++)
                sound = sound && add_once(arena, &columns, (*kind)->fields[i].name);
    return sound ? columns : NULL;
}

static const char *const *add_later_columns(struct arena *arena, const char *const *columns,
                                            const kind_array *kinds)
{
    bool sound = columns;
    for (size_t i = 0; i < COUNT_OF(later_members); i++)
        for (const struct td_kind *const *kind = kinds->items; *kind; kind++)
            sound = sound && (!((*kind)->level & later_members[i].levels) ||
                              add_once(arena, &columns, later_members[i].field.name));
    return sound ? columns : NULL;
}

const char *const *columns_of_levels(struct arena *arena, const char *format, uint32_t levels)
{
    kind_array kinds = {0};
    const char *const *columns = NULL;
    if (gather(&kinds, format, levels) && gather(&kinds, NULL, levels) && ARRAY_PUSH(kinds, NULL))
        columns = add_later_columns(arena, columns_of_kinds(arena, kinds.items), &kinds);
    else
        complain("out of memory");
    free(kinds.items);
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
    for (; *asked; asked++) {
        if (choose("field", *asked, offered, count) < 0 || !add_once(&options->arena, &columns, *asked))
            return false;
        if (is_place_field(*asked, "source") || is_place_field(*asked, "file") ||
            is_place_field(*asked, "inlined"))
            options->selection.flags |= TD_SELECT_SOURCE_LINES;
        if (is_place_field(*asked, "inlined"))
            options->selection.flags &= ~(uint32_t)TD_SELECT_NO_INLINE_FRAMES;
    }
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
    console_print_items(console,
                        &(struct td_item){&listing_kind, &(struct td_context){0}, values,
                                          .present = low_bits(COUNT_OF(words))},
                        1);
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
    const struct report *const reports[] = {&check_report, &top_report, &profile_report};
    for (size_t i = 0; i < COUNT_OF(reports) && !selection->levels; i++)
        for (const struct td_kind *const *kind = reports[i]->kinds; kind && *kind; kind++)
            sound = sound && ARRAY_PUSH(kinds, *kind);

    console_begin_table(console, &listing_kind);
    for (size_t i = 0; i < COUNT_OF(members); i++)
        print_field(console, "any", &members[i]);
    for (size_t i = 0; i < COUNT_OF(later_members); i++)
        if (later_members[i].levels & levels)
            print_field(console, "decoded", &later_members[i].field);
    const char *const *types = NULL;
    ARRAY_EACH (kind, kinds)
        if (sound && !contains(types, (*kind)->type))
            sound = print_type(&options->arena, console, &kinds, (*kind)->type) &&
                    list_append(&options->arena, &types, (*kind)->type);
    free(kinds.items);
    return sound;
}
