/* All of a binary's line rows and functions, for programs that use the library. */
#include "core/model/error.h"
#include "core/places/images.h"
#include "core/places/lines_private.h"

#include <dwarf.h>
#include <tracedump/units.h>

struct inlined_function {
    struct table_key key; /* its entry's address */
    struct td_scope scope;
};

struct unit_walk {
    struct image *image;
    struct unit *unit;
    struct overlay_range range; /* of the unit's code, that the last address lay in */
    ARRAY(struct td_line_row) rows;
    ARRAY(struct td_scope) scopes;
    struct table inlined_functions;
    bool is_optimized;
};

static Dwarf_Word number_of(Dwarf_Attribute *attribute)
{
    Dwarf_Word number;
    return dwarf_formudata(attribute, &number) ? 0 : number;
}

/* With link-time optimisation or dwz, a function can be declared in another unit, which has its own list of
 * files. A split unit uses that of its skeleton. */
static struct td_location read_location(struct unit_walk *walk, Dwarf_Die *entry, unsigned file_name,
                                        unsigned line_name)
{
    Dwarf_Attribute file, line;
    Dwarf_Die home = walk->unit->entry;
    Dwarf_Files *files;
    if (!dwarf_attr_integrate(entry, file_name, &file) ||
        (file.cu != entry->cu && !dwarf_cu_die(file.cu, &home, NULL, NULL, NULL, NULL, NULL, NULL)) ||
        dwarf_getsrcfiles(&home, &files, NULL))
        return (struct td_location){0};
    return (struct td_location){
        lines_spell_file(walk->image->lines, &home, dwarf_filesrc(files, number_of(&file), NULL, NULL)),
        (uint32_t)number_of(dwarf_attr_integrate(entry, line_name, &line))};
}

static bool offset_of(const struct image *image, uint64_t address, uint64_t *dso_offset)
{
    const struct segment *segment = segment_at_address(&image->segments, address);
    if (!segment || !segment->is_executable)
        return false;
    *dso_offset = image->is.kind >= IMAGE_KERNEL ? address - image->link_base
                                                 : segment->offset + (address - segment->address);
    return true;
}

/* Where units share a function, each may claim the one copy that the linker kept. */
static bool is_of_unit(struct unit_walk *walk, uint64_t address)
{
    if (address >= walk->range.start && address < walk->range.end)
        return true;
    const struct lines *lines = walk->image->lines;
    const struct overlay_range *range = overlay_find(&lines->unit_ranges, address);
    if (!range || &lines->units.items[range->value] != walk->unit)
        return false;
    walk->range = *range;
    return true;
}

/* Unless an entry is stated, it is the start of the first range, which need not be the lowest. */
static void find_entry(struct unit_walk *walk, Dwarf_Die *die, struct td_scope *scope)
{
    Dwarf_Addr entry = 0, base, start, end;
    bool has_entry = !dwarf_entrypc(die, &entry);
    for (ptrdiff_t at = 0; !scope->size && (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        entry = has_entry ? entry : start;
        has_entry = true;
        scope->size = start <= entry && entry < end ? end - entry : 0;
    }
    if (!has_entry || !is_of_unit(walk, entry) || !offset_of(walk->image, entry, &scope->entry))
        scope->entry = TD_NO_OFFSET;
}

/* GCC calls a lambda's operator artificial, and Clang mangles it as a name within a function. */
static bool is_lambda(Dwarf_Die *die, const struct td_scope *scope)
{
    return scope->name && !strncmp(scope->name, "operator()", strlen("operator()")) &&
           (dwarf_hasattr_integrate(die, DW_AT_artificial) ||
            (scope->linkage_name && !strncmp(scope->linkage_name, "_ZZ", strlen("_ZZ"))));
}

/* GCC describes a part as the function itself. Its symbol tells it apart; or, where it was inlined again, a
 * call from the very line that declares it. */
static bool is_part(struct unit_walk *walk, const struct td_scope *scope)
{
    if (scope->caller)
        return scope->name == scope->caller->name && scope->called.file == scope->declared.file &&
               scope->called.line == scope->declared.line;
    const struct td_text *symbol =
        scope->entry == TD_NO_OFFSET ? NULL : image_symbol(walk->image, scope->entry, &(uint64_t){0});
    return symbol && memmem(symbol->data, symbol->size, ".part.", strlen(".part."));
}

/* Reads what all copies of a function share. */
static struct td_scope describe_function(struct unit_walk *walk, struct frame *frame)
{
    Dwarf_Die *die = &frame->entry;
    Dwarf_Attribute attribute;
    Dwarf_Word inlining = number_of(dwarf_attr_integrate(die, DW_AT_inline, &attribute));
    struct td_scope scope = {.name = dwarf_diename(die),
                             .linkage_name = frame_function(frame),
                             .declared = read_location(walk, die, DW_AT_decl_file, DW_AT_decl_line),
                             .has_inlined_copies =
                                 inlining == DW_INL_inlined || inlining == DW_INL_declared_inlined};
    if (scope.linkage_name == scope.name)
        scope.linkage_name = NULL;
    scope.is_lambda = is_lambda(die, &scope);
    return scope;
}

/* An inlined copy only refers to its function, which is read once in each unit. */
static bool read_inlined_copy(struct unit_walk *walk, struct frame *frame, struct td_scope *scope)
{
    Dwarf_Attribute attribute;
    Dwarf_Die origin;
    bool has_origin =
        dwarf_formref_die(dwarf_attr(&frame->entry, DW_AT_abstract_origin, &attribute), &origin);
    struct table_key key = {(uintptr_t)(has_origin ? origin.addr : frame->entry.addr), 0};
    struct inlined_function *function = table_find(&walk->inlined_functions, sizeof *function, key);
    if (!function) {
        if (!(function = table_add(&walk->inlined_functions, sizeof *function, key)))
            return false;
        function->scope = describe_function(walk, frame);
    }
    *scope = function->scope;
    scope->caller = &walk->scopes.items[frame->caller - 1];
    scope->called = read_location(walk, &frame->entry, DW_AT_call_file, DW_AT_call_line);
    return true;
}

static bool read_scopes(struct unit_walk *walk)
{
    lines_read_frames(walk->image->lines, walk->unit);
    walk->scopes.count = 0;
    if (!ARRAY_RESERVE(walk->scopes, walk->unit->frames.list.count + 1))
        return false;
    ARRAY_EACH (frame, walk->unit->frames.list) {
        struct td_scope *scope = &walk->scopes.items[walk->scopes.count++];
        *scope = frame->caller ? (struct td_scope){0} : describe_function(walk, frame);
        if (frame->caller && !read_inlined_copy(walk, frame, scope))
            return false;
        find_entry(walk, &frame->entry, scope);
    }
    return true;
}

/* GCC names its options, of which the last -O holds. From DWARF 4 on, Clang says that it describes all of a
 * function's calls, but only when it optimises. For the rest, inlining is the sign. */
static bool is_optimized(struct unit *unit)
{
    Dwarf_Attribute attribute;
    const char *producer = dwarf_formstring(dwarf_attr_integrate(&unit->entry, DW_AT_producer, &attribute));
    if (producer && !strncmp(producer, "GNU ", strlen("GNU "))) {
        bool optimizes = false;
        for (const char *option = producer; (option = strstr(option, " -O")); option++)
            optimizes = option[strlen(" -O")] != '0';
        return optimizes;
    }
    Dwarf_Half version = 0;
    dwarf_cu_info(unit->entry.cu, &version, NULL, NULL, NULL, NULL, NULL, NULL);
    bool tells = producer && strstr(producer, "clang version") && version >= 4;
    ARRAY_EACH (frame, unit->frames.list)
        if (dwarf_hasattr(&frame->entry, DW_AT_call_all_calls) ||
            dwarf_hasattr(&frame->entry, DW_AT_GNU_all_call_sites) || (frame->caller && !tells))
            return true;
    return false;
}

static bool read_rows(struct unit_walk *walk)
{
    struct lines *lines = walk->image->lines;
    const struct frames *frames = &walk->unit->frames;
    const struct overlay_range *ranges = frames->innermost.ranges.items;
    Dwarf_Lines *table;
    size_t innermost = 0, count = lines_read_rows(lines, walk->unit, &table);
    walk->rows.count = 0;
    for (size_t i = 0; i + 1 < count; i++) {
        Dwarf_Line *stated = dwarf_onesrcline(table, i);
        struct td_line_row row = {0};
        Dwarf_Addr address, next;
        bool ends_sequence;
        int line, column;
        if (dwarf_lineendsequence(stated, &ends_sequence) || ends_sequence ||
            dwarf_lineaddr(stated, &address) || dwarf_lineaddr(dwarf_onesrcline(table, i + 1), &next) ||
            dwarf_lineno(stated, &line) || dwarf_linecol(stated, &column) ||
            dwarf_linebeginstatement(stated, &row.is_statement) || !is_of_unit(walk, address) ||
            !offset_of(walk->image, address, &row.dso_offset))
            continue;
        row.size = min_u64(next, walk->range.end) - address;
        /* libdw sorts a row that lies at the very end of a sequence in with the function that starts there.
         */
        const struct td_line_row *last = ARRAY_LAST(walk->rows);
        if (!row.size && !row.is_statement && (!last || last->dso_offset != row.dso_offset))
            continue;
        row.source = (struct td_location){
            lines_spell_file(lines, &walk->unit->entry, dwarf_linesrc(stated, NULL, NULL)), (uint32_t)line};
        row.column = (uint32_t)column;
        while (innermost < frames->innermost.ranges.count && ranges[innermost].end <= address)
            innermost++;
        if (innermost < frames->innermost.ranges.count && ranges[innermost].start <= address)
            row.scope = &walk->scopes.items[ranges[innermost].value];
        if (!ARRAY_PUSH(walk->rows, row))
            return false;
    }
    return true;
}

/* Frames that no item has needed are not kept, as those of all units take much memory. */
static bool read_unit(struct unit_walk *walk, struct unit *unit)
{
    bool had_frames = unit->has_frames;
    walk->unit = unit;
    walk->range = (struct overlay_range){0};
    bool fits = read_scopes(walk) && read_rows(walk);
    walk->is_optimized = is_optimized(unit);
    table_free(&walk->inlined_functions);
    if (!had_frames)
        frames_free(&unit->frames);
    unit->has_frames = had_frames;
    return fits;
}

enum td_status td_image_walk_units(const struct td_image *image, td_unit_visitor *visit, void *context,
                                   struct td_error *error)
{
    struct unit_walk walk = {.image = image_of(image)};
    struct catalog *catalog = walk.image->catalog;
    image_load(walk.image, STAGE_LINES);
    os_lock(&catalog->lock);
    bool has_units = walk.image->lines && lines_read_file(walk.image->lines, true);
    os_unlock(&catalog->lock);
    enum td_status status = TD_OK;
    for (size_t i = 0; status == TD_OK && has_units && i < walk.image->lines->units.count; i++) {
        os_lock(&catalog->lock);
        bool fits = read_unit(&walk, &walk.image->lines->units.items[i]) && !catalog->exhausted;
        os_unlock(&catalog->lock);
        ARRAY_EACH (scope, walk.scopes) /* symbols take the lock themselves */
            scope->is_part = is_part(&walk, scope);
        struct td_unit unit = {walk.rows.items, walk.rows.count, walk.scopes.items, walk.scopes.count,
                               walk.is_optimized};
        if (!fits)
            status = error_set(error, TD_NO_MEMORY, OUT_OF_MEMORY);
        else if (unit.row_count && !visit(context, &unit))
            status = error_set(error, TD_STOPPED, "the visitor stopped the walk");
    }
    free(walk.rows.items);
    free(walk.scopes.items);
    return status;
}
