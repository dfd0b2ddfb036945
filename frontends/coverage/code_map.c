#include "coverage/code_map.h"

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
    struct table texts; /* pooled paths and names, by the library's pointer */
    struct arena scratch;
    bool exhausted;

    const struct td_unit *unit;
    struct code_unit kept;         /* what is made of it */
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

static const char *keep_path(struct map_reading *reading, const struct td_text *file)
{
    struct pooled *entry =
        table_find_or_add(&reading->texts, sizeof *entry, (struct table_key){(uintptr_t)file, 0});
    if (entry && !entry->text) {
        char *path = arena_copy(&reading->scratch, file->data, file->size);
        entry->text = pool(reading, path ? tidy_path(path) : NULL);
    }
    reading->exhausted |= !entry;
    return entry && entry->text && *entry->text ? entry->text : NULL;
}

/* Returns the line's index, which is 0 unless both the file and the line are known. */
static uint32_t keep_line(struct map_reading *reading, struct td_location location)
{
    const char *file = location.file && location.line ? keep_path(reading, location.file) : NULL;
    struct source_line source = {file, file ? location.line : 0};
    struct map_line *line = table_find_or_add(&reading->map->lines, sizeof *line,
                                              (struct table_key){(uintptr_t)source.file, source.line});
    reading->exhausted |= !line;
    if (!line)
        return 0;
    line->source = source;
    return (uint32_t)(line - code_map_line(reading->map, 0));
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

static uint32_t index_of(const struct td_unit *unit, const struct td_scope *scope)
{
    return scope ? 1 + (uint32_t)(scope - unit->scopes) : 0;
}

static void extend_scope(struct map_reading *reading, uint32_t index, uint32_t line)
{
    struct code_scope *scope = &reading->kept.scopes.items[index];
    if (is_line_of(reading->map, scope, line))
        scope->last_line =
            (uint32_t)max_u64(scope->last_line, code_map_line(reading->map, line)->source.line);
}

/* The mark of a function's opening brace. It would count the turns of a loop that starts there. */
static bool opens_function(const struct td_unit *unit, const struct td_line_row *row)
{
    const struct td_scope *scope = row->scope;
    if (!scope || row->size || (row > unit->rows && row[-1].dso_offset == row->dso_offset))
        return false;
    return !scope->caller && scope->entry == row->dso_offset;
}

static void add_rows(struct map_reading *reading)
{
    const struct td_unit *unit = reading->unit;
    struct td_location last = {0};
    uint32_t last_index = 0;
    for (const struct td_line_row *row = unit->rows; row < unit->rows + unit->row_count; row++) {
        bool is_mark = reading->kept.has_marks && row->is_statement;
        if (!row->size && (!is_mark || opens_function(unit, row)))
            continue;
        if (!is_same_line(last, row->source))
            last_index = keep_line(reading, last = row->source);
        struct code_row kept = {.offset = reading->base + row->dso_offset,
                                .size = (uint32_t)min_u64(row->size, UINT32_MAX),
                                .line = last_index,
                                .scope = index_of(unit, row->scope),
                                .column = (uint16_t)min_u64(row->column, UINT16_MAX),
                                .is_mark = is_mark && last_index};
        struct map_line *line = code_map_line(reading->map, kept.line);
        if (kept.is_mark && (!line->has_mark || kept.column < line->indent))
            line->indent = kept.column;
        line->has_mark |= kept.is_mark;
        line->has_code |= kept.size != 0;
        extend_scope(reading, kept.scope, kept.line);
        reading->exhausted |= !ARRAY_PUSH(reading->kept.rows, kept);
    }
}

/* genhtml 2 takes a function to reach to the next one, unless its name shows it to be a lambda. */
static const char *function_name(struct map_reading *reading, const struct td_scope *scope)
{
    const char *name = scope->linkage_name ? scope->linkage_name : scope->name;
    struct pooled *entry = table_find_or_add(&reading->texts, sizeof *entry,
                                             (struct table_key){(uintptr_t)name, 1 + scope->is_lambda});
    if (entry && !entry->text)
        entry->text =
            pool(reading, scope->is_lambda ? arena_format(&reading->scratch, "{lambda()} %s", name) : name);
    reading->exhausted |= !entry;
    return entry ? entry->text : NULL;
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

static void add_scope(struct map_reading *reading, const struct td_scope *scope)
{
    struct code_scope kept = {.entry = TD_NO_OFFSET,
                              .size = (uint32_t)min_u64(scope->size, UINT32_MAX),
                              .caller = index_of(reading->unit, scope->caller),
                              .is_part = scope->is_part,
                              .is_lambda = scope->is_lambda,
                              .has_inlined_copies = scope->has_inlined_copies};
    if (scope->entry != TD_NO_OFFSET) {
        kept.entry = reading->base + scope->entry;
        if (scope->name || scope->linkage_name)
            kept.declared = keep_line(reading, place_of_definition(reading->unit, scope));
        kept.name = kept.declared ? function_name(reading, scope) : NULL;
        /* A line that only calls an inlined function may have no row of its own. */
        kept.called = scope->caller && !scope->is_part ? keep_line(reading, scope->called) : 0;
    }
    struct map_line *declared = code_map_line(reading->map, kept.declared);
    declared->declares_function = true;
    declared->declares_inlined_copy |= kept.caller && !kept.is_part;
    declared->function = kept.is_lambda ? declared->function : kept.declared;
    code_map_line(reading->map, kept.called)->has_code = true;
    extend_scope(reading, kept.caller, kept.called);
    reading->exhausted |= !ARRAY_PUSH(reading->kept.scopes, kept);
}

static void add_transfer(struct map_reading *reading, const struct td_instruction *instruction)
{
    uint64_t target = instruction->target;
    bool is_conditional = instruction->sort == TD_CODE_CONDITIONAL;
    struct transfer transfer = {.offset = reading->base + instruction->dso_offset,
                                .target = target == TD_NO_OFFSET ? target : reading->base + target,
                                .line = is_conditional ? keep_line(reading, reading->row->source) : 0,
                                .size = (uint8_t)instruction->size,
                                .sort = (uint8_t)instruction->sort};
    reading->exhausted |= !ARRAY_PUSH(reading->kept.transfers, transfer);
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
    if (instruction->sort != TD_CODE_INSTRUCTION && instruction->sort != TD_CODE_DATA)
        add_transfer(reading, instruction);
    reading->row += instruction->size == left;
    return true;
}

static void add_transfers(struct map_reading *reading)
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

static void free_unit(struct code_unit *unit)
{
    free(unit->rows.items);
    free(unit->scopes.items);
    free(unit->transfers.items);
}

static bool take_unit(void *context, const struct td_unit *unit)
{
    struct map_reading *reading = context;
    struct code_unit *kept = &reading->kept;
    reading->unit = unit;
    *kept = (struct code_unit){.has_marks = marks_statements(unit)};
    kept->is_optimized = kept->has_marks || unit->is_optimized;
    if (ARRAY_RESERVE(kept->rows, unit->row_count) && ARRAY_RESERVE(kept->scopes, unit->scope_count + 1)) {
        kept->scopes.items[kept->scopes.count++] = (struct code_scope){.entry = TD_NO_OFFSET};
        for (size_t i = 0; i < unit->scope_count; i++)
            add_scope(reading, &unit->scopes[i]);
        add_rows(reading);
        add_transfers(reading);
        arena_reset(&reading->scratch);
        if (ARRAY_PUSH(reading->map->units, *kept))
            return !reading->exhausted;
    }
    free_unit(kept);
    return false;
}

static int compare_lines(const void *left, const void *right)
{
    const struct map_line *a = *(struct map_line *const *)left, *b = *(struct map_line *const *)right;
    return a->key.a != b->key.a ? compare_u64(a->key.a, b->key.a) : compare_u64(a->key.b, b->key.b);
}

/* A mark does not say whose it is: the scope at its address is that of the instruction there. */
static bool find_functions_of_lines(struct code_map *map)
{
    ARRAY(struct map_line *) sorted = {0};
    if (!ARRAY_RESERVE(sorted, map->lines.count))
        return false;
    TABLE_EACH (struct map_line, line, map->lines)
        sorted.items[sorted.count++] = line;
    ARRAY_SORT(sorted, compare_lines);
    for (size_t i = 1; i < sorted.count; i++) {
        struct map_line *line = sorted.items[i], *above = sorted.items[i - 1];
        if (!line->function && line->source.file == above->source.file)
            line->function = above->function;
    }
    free(sorted.items);
    return true;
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
    keep_line(&reading, (struct td_location){0});
    bool fits = !reading.exhausted && td_image_walk_units(image, take_unit, &reading, NULL) == TD_OK &&
                find_functions_of_lines(map);
    table_free(&reading.texts);
    arena_free(&reading.scratch);
    return fits;
}

void code_map_free(struct code_map *map)
{
    ARRAY_EACH (unit, map->units)
        free_unit(unit);
    free(map->units.items);
    table_free(&map->lines);
    *map = (struct code_map){0};
}

void name_pool_free(struct name_pool *names)
{
    table_free(&names->by_text);
    arena_free(&names->arena);
}
