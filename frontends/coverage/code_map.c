#include "coverage/code_map.h"

#include <tracedump/code.h>
#include <tracedump/units.h>

struct pooled {
    struct table_key key;
    const char *text;
};

struct map_reading {
    struct code_map *map;
    const struct td_image *image;
    uint64_t base; /* the place of offset 0 */
    struct name_pool *names;
    struct table paths; /* pooled, by the library's pointer */
    struct arena scratch;
    uint32_t copies;
    bool exhausted;

    const struct td_unit *unit;
    uint32_t first_copy;       /* that of the unit's code outside any function; those of its scopes follow */
    ARRAY(uint32_t) functions; /* for each scope, as a probe has it */
    bool marks_statements;
    const struct td_line_row *row; /* how far the walk over its instructions has come */
};

static const char *pool(struct map_reading *reading, const char *text)
{
    struct name_pool *names = reading->names;
    size_t size = text ? strlen(text) : 0;
    struct pooled *entry =
        text ? table_find_or_add(&names->by_text, sizeof *entry, table_key_of(text, size)) : NULL;
    if (entry && !entry->text)
        entry->text = arena_copy(&names->arena, text, size);
    reading->exhausted |= !entry || !entry->text;
    return entry ? entry->text : NULL;
}

/* Removes `.`, `DIR/..` and doubled slashes in place, as lcov does: units reach one header by many ways. */
static char *tidy_path(char *path)
{
    char *floor = path + (*path == '/'), *out = floor;
    for (const char *part = floor; *part;) {
        size_t size = strcspn(part, "/"), step = size + (part[size] == '/');
        bool is_parent = size == 2 && part[0] == '.' && part[1] == '.';
        if (is_parent && out > floor) {
            for (out--; out > floor && out[-1] != '/';)
                out--;
        } else if (size > 1 || (size && *part != '.')) {
            out = (char *)memmove(out, part, step) + step;
            floor = is_parent ? out : floor;
        }
        part += step;
    }
    *out = 0;
    return path;
}

/* Its file is NULL unless both the file and the line are known. */
static struct source_line keep_line(struct map_reading *reading, struct td_location source)
{
    if (!source.file || !source.line)
        return (struct source_line){0};
    struct pooled *entry =
        table_find_or_add(&reading->paths, sizeof *entry, (struct table_key){(uintptr_t)source.file, 0});
    if (entry && !entry->text) {
        char *path = arena_copy(&reading->scratch, source.file->data, source.file->size);
        entry->text = pool(reading, path ? tidy_path(path) : NULL);
    }
    reading->exhausted |= !entry;
    return (struct source_line){entry && entry->text && *entry->text ? entry->text : NULL, source.line};
}

static bool is_same_line(struct td_location a, struct td_location b)
{
    return a.file == b.file && a.line == b.line;
}

/* When it optimises, GCC gives each statement a row of its own, ahead of the row for its first instruction.
 * Otherwise, and in Clang, a "statement" is only where the line changes. */
static bool marks_statements(const struct td_unit *unit)
{
    for (const struct td_line_row *row = unit->rows; row + 1 < unit->rows + unit->row_count; row++)
        if (row->is_statement && !row->size && !row[1].is_statement && row->dso_offset == row[1].dso_offset &&
            is_same_line(row->source, row[1].source))
            return true;
    return false;
}

static uint32_t copy_of(const struct map_reading *reading, const struct td_scope *scope)
{
    return reading->first_copy + (scope ? 1 + (uint32_t)(scope - reading->unit->scopes) : 0);
}

static void add_probe(struct map_reading *reading, struct td_location source, const struct td_scope *scope,
                      struct probe probe)
{
    probe.source = keep_line(reading, source);
    probe.offset += reading->base;
    uint32_t index = scope ? reading->functions.items[scope - reading->unit->scopes] : 0;
    struct function_copy *function = index ? &reading->map->functions.items[index - 1] : NULL;
    if (function && function->declared.file == probe.source.file && function->declared.line <= source.line) {
        probe.function = index;
        function->last_line = (uint32_t)max_u64(function->last_line, source.line);
    }
    if (probe.source.file)
        reading->exhausted |= !ARRAY_PUSH(reading->map->probes, probe);
}

static void add_code(struct map_reading *reading, struct td_location source, uint64_t offset, uint64_t size,
                     const struct td_scope *scope)
{
    add_probe(reading, source, scope,
              (struct probe){.offset = offset,
                             .size = (uint32_t)min_u64(size, UINT32_MAX),
                             .copy = copy_of(reading, scope),
                             .role = reading->marks_statements ? PROBE_STRAY : PROBE_CODE});
}

/* The mark of a function's opening brace. It would count the turns of a loop that starts there. */
static bool opens_function(const struct td_unit *unit, const struct td_line_row *row)
{
    const struct td_scope *scope = row->scope;
    if (!scope || row->size || (row > unit->rows && row[-1].dso_offset == row->dso_offset))
        return false;
    return !scope->caller && scope->entry == row->dso_offset;
}

/* Each mark of a statement is a copy of it, but for those of a macro, which follow each other and all have
 * the macro's line and column. */
static void add_rows(struct map_reading *reading)
{
    const struct td_unit *unit = reading->unit;
    const struct td_line_row *last = NULL;
    for (const struct td_line_row *row = unit->rows; row < unit->rows + unit->row_count; row++) {
        if (opens_function(unit, row)) {
            last = NULL;
        } else if (reading->marks_statements && row->is_statement) {
            reading->copies +=
                !last || !is_same_line(last->source, row->source) || last->column != row->column;
            last = row;
            add_probe(reading, row->source, row->scope,
                      (struct probe){.offset = row->dso_offset,
                                     .copy = reading->copies,
                                     .column = (uint16_t)min_u64(row->column, UINT16_MAX),
                                     .role = PROBE_STATEMENT});
        } else if (row->size) {
            add_code(reading, row->source, row->dso_offset, row->size, row->scope);
        }
    }
}

/* genhtml 2 takes a function to reach to the next one, unless its name shows it to be a lambda. */
static const char *function_name(struct map_reading *reading, const struct td_scope *scope)
{
    const char *name = scope->linkage_name ? scope->linkage_name : scope->name;
    return pool(reading, scope->is_lambda ? arena_format(&reading->scratch, "{lambda()} %s", name) : name);
}

/* A compiler can name the header that declares a function. The row that opens its code is then the better. */
static struct td_location place_of_definition(const struct td_unit *unit, const struct td_scope *scope)
{
    size_t first = scope->caller || !scope->entry ? unit->row_count
                                                  : array_rank(&unit->rows->dso_offset, unit->row_count,
                                                               sizeof *unit->rows, scope->entry - 1);
    const struct td_line_row *row = &unit->rows[first];
    bool is_elsewhere = first < unit->row_count && row->dso_offset == scope->entry && row->source.line &&
                        scope->declared.file && row->source.file != scope->declared.file;
    return is_elsewhere ? row->source : scope->declared;
}

/* Returns its index plus one, or 0 if it lacks code, a name or a line. */
static uint32_t add_function(struct map_reading *reading, const struct td_scope *scope)
{
    struct function_copy function = {.entry = reading->base + scope->entry,
                                     .size = scope->size,
                                     .declared =
                                         keep_line(reading, place_of_definition(reading->unit, scope)),
                                     .is_inlined = scope->caller,
                                     .is_part = scope->is_part,
                                     .is_lambda = scope->is_lambda};
    if (scope->entry == TD_NO_OFFSET || !function.declared.file || !(scope->name || scope->linkage_name))
        return 0;
    function.name = function_name(reading, scope);
    reading->exhausted |= !function.name || !ARRAY_PUSH(reading->map->functions, function);
    return reading->exhausted ? 0 : (uint32_t)reading->map->functions.count;
}

static bool add_functions(struct map_reading *reading)
{
    const struct td_unit *unit = reading->unit;
    reading->functions.count = 0;
    for (const struct td_scope *scope = unit->scopes; scope < unit->scopes + unit->scope_count; scope++) {
        if (!ARRAY_PUSH(reading->functions, add_function(reading, scope)))
            return false;
        /* A line that only calls an inlined function may have no code of its own. */
        if (scope->caller && !scope->is_part && scope->entry != TD_NO_OFFSET)
            add_code(reading, scope->called, scope->entry, 0, scope->caller);
    }
    return true;
}

/* Stops the walk where it may have lost step with the instructions. Each row starts with one, so the next
 * walk starts at the next row. */
static bool take_instruction(void *context, const struct td_instruction *instruction)
{
    struct map_reading *reading = context;
    const struct td_line_row *end = reading->unit->rows + reading->unit->row_count;
    uint64_t at = instruction->dso_offset;
    while (reading->row < end && reading->row->dso_offset + reading->row->size <= at)
        reading->row++;
    const struct td_line_row *row = reading->row;
    if (row == end)
        return false;
    if (at < row->dso_offset) /* padding between functions */
        return at + instruction->size <= row->dso_offset;
    uint64_t left = row->dso_offset + row->size - at;
    if (instruction->sort == TD_CODE_UNKNOWN || instruction->size > left) {
        reading->map->unread_bytes += instruction->sort == TD_CODE_DATA ? 0 : left;
        reading->row++;
        return false;
    }
    if (instruction->sort == TD_CODE_CONDITIONAL) {
        struct conditional conditional = {reading->base + at, keep_line(reading, row->source),
                                          (uint32_t)instruction->size};
        if (conditional.source.file)
            reading->exhausted |= !ARRAY_PUSH(reading->map->conditionals, conditional);
    }
    reading->row += instruction->size == left;
    return true;
}

static void add_conditionals(struct map_reading *reading)
{
    enum { MOST_PADDING = 64 };
    const struct td_line_row *end = reading->unit->rows + reading->unit->row_count, *beyond = NULL;
    for (reading->row = reading->unit->rows; reading->row < end;) {
        const struct td_line_row *first = reading->row;
        if (!beyond || beyond <= first)
            for (beyond = first + 1; beyond < end; beyond++)
                if (beyond->dso_offset - (beyond[-1].dso_offset + beyond[-1].size) > MOST_PADDING)
                    break;
        uint64_t size = beyond[-1].dso_offset + beyond[-1].size - first->dso_offset;
        enum td_status status =
            td_image_walk(reading->image, first->dso_offset, size, 0, take_instruction, reading, NULL);
        reading->exhausted |= status == TD_NO_MEMORY;
        for (; status != TD_STOPPED && reading->row < beyond; reading->row++)
            reading->map->unread_bytes += reading->row->size;
    }
}

static bool take_unit(void *context, const struct td_unit *unit)
{
    struct map_reading *reading = context;
    reading->unit = unit;
    reading->marks_statements = marks_statements(unit);
    reading->first_copy = ++reading->copies;
    reading->copies += (uint32_t)unit->scope_count;
    if (!add_functions(reading))
        return false;
    add_rows(reading);
    add_conditionals(reading);
    arena_reset(&reading->scratch);
    return !reading->exhausted;
}

/* The kernel's offsets count from a symbol, and recorders do not all choose the same one. */
bool code_map_place(const struct td_image *image, uint64_t dso_offset, uint64_t *place)
{
    uint64_t base;
    *place = dso_offset + (td_image_address(image, 0, &base) ? base : 0);
    return true;
}

bool code_map_read(struct code_map *map, const struct td_image *image, struct name_pool *names)
{
    struct map_reading reading = {.map = map, .image = image, .names = names};
    code_map_place(image, 0, &reading.base);
    bool fits = td_image_walk_units(image, take_unit, &reading, NULL) == TD_OK;
    free(reading.functions.items);
    table_free(&reading.paths);
    arena_free(&reading.scratch);
    return fits;
}

void code_map_free(struct code_map *map)
{
    free(map->probes.items);
    free(map->functions.items);
    free(map->conditionals.items);
    *map = (struct code_map){0};
}

void name_pool_free(struct name_pool *names)
{
    table_free(&names->by_text);
    arena_free(&names->arena);
}
