#include "core/places/lines.h"

#include "base/digits.h"
#include "base/os.h"
#include "core/places/line_tables.h"
#include "core/places/lines_private.h"

#include <dwarf.h>
#include <limits.h>
#include <stdio.h>

/* A longer chain keeps its innermost frames and its outermost. */
enum { MOST_CHAIN_SIZE = 1 << 16, MOST_CHAIN_FRAMES = 1024 };

struct text_entry {
    struct table_key key;
    const struct td_text *text;
};

static void tell_damage(struct lines *lines, const char *reason)
{
    if (!lines->has_told_damage)
        catalog_warn(lines->catalog, "%s has damaged DWARF, so lines are missing: %s", lines->found.origin,
                     reason);
    lines->has_told_damage = true;
}

/* libdw takes a unit that is cut short for a whole one. */
static bool last_unit_is_cut(const struct dwarf_file *file)
{
    Dwarf_Off end = 0;
    for (Dwarf_Off next; !dwarf_nextcu(file->dwarf, end, &next, NULL, NULL, NULL, NULL);)
        end = next;
    GElf_Shdr header;
    return elf_find_section(file->elf, ".debug_info", &header) && end > header.sh_size;
}

/* For a unit that states no address range, as some assemblers and old compilers write it. */
static bool add_sequences(struct lines *lines, uint32_t index)
{
    Dwarf_Lines *rows;
    size_t count = 0;
    if (dwarf_getsrclines(&lines->units.items[index].entry, &rows, &count))
        return true;
    Dwarf_Addr start = 0, address;
    bool is_open = false, ends;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(rows, i);
        if (dwarf_lineaddr(row, &address) || dwarf_lineendsequence(row, &ends))
            break;
        start = is_open ? start : address;
        is_open = !ends;
        if (ends && dwarf_file_has_code_at(&lines->file, start) &&
            !overlay_add(&lines->unit_ranges, start, address, index))
            return false;
    }
    return true;
}

static bool add_ranges(struct lines *lines, uint32_t index)
{
    Dwarf_Die *entry = &lines->units.items[index].entry;
    if (!dwarf_hasattr(entry, DW_AT_high_pc) && !dwarf_hasattr(entry, DW_AT_ranges))
        return add_sequences(lines, index);
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;) {
        if (dwarf_file_has_code_at(&lines->file, start) &&
            !overlay_add(&lines->unit_ranges, start, end, index))
            return false;
    }
    return true;
}

/* libdw's own index needs .debug_aranges, which Clang does not write. */
static bool index_units(struct lines *lines)
{
    struct unit unit = {0};
    uint8_t type;
    int result;
    for (Dwarf_CU *next = NULL;
         !(result = dwarf_get_units(lines->file.dwarf, next, &next, NULL, &type, &unit.entry, NULL));) {
        bool may_have_code = unit.entry.addr && (type == DW_UT_compile || type == DW_UT_skeleton);
        if (may_have_code && !ARRAY_PUSH(lines->units, unit))
            return false;
    }
    if (result < 0 || last_unit_is_cut(&lines->file))
        tell_damage(lines, result < 0 ? dwarf_errmsg(-1) : ".debug_info is cut short");
    /* Where units share a function, the linker kept the first one's. */
    for (size_t i = lines->units.count; i--;) {
        if (!add_ranges(lines, (uint32_t)i))
            return false;
    }
    return overlay_flatten(&lines->unit_ranges);
}

/* dwz moves what several debug files share, such as names, into a supplement. */
static void open_supplement(struct lines *lines)
{
    const char *path = search_supplement(lines->image, &lines->found);
    if (path && dwarf_file_open(&lines->supplement, path, &lines->image->placed_sections, true, NULL))
        dwarf_setalt(lines->file.dwarf, lines->supplement.dwarf);
    else
        catalog_warn(lines->catalog,
                     "%s lacks its supplement %s, so some directories and inlined functions have no name",
                     lines->found.origin, lines->found.facts->supplement);
}

bool lines_read_file(struct lines *lines, bool needs_units)
{
    if (lines->is_unreadable || (lines->file.dwarf && !(needs_units && lines->file.lacks_units)))
        return !lines->is_unreadable;
    dwarf_file_close(&lines->file);
    table_free(&lines->texts); /* its keys point into that file */
    struct td_error error;
    if (!dwarf_file_open(&lines->file, lines->found.path, &lines->image->placed_sections, needs_units,
                         &error)) {
        catalog_warn(lines->catalog, "%s gives no lines: %s", lines->found.origin, error.message);
        dwarf_file_close(&lines->file);
        lines->is_unreadable = true;
    } else if (!lines->file.lacks_units) {
        if (lines->found.facts->supplement_id.size)
            open_supplement(lines);
        lines->is_unreadable = !catalog_allocated(lines->catalog, index_units(lines));
    }
    return !lines->is_unreadable;
}

struct lines *lines_open(struct image *image)
{
    struct finding found = search_binary(image, CONTENT_LINES);
    struct lines *lines = found.path ? malloc(sizeof *lines) : NULL;
    catalog_allocated(image->catalog, lines || !found.path);
    if (lines)
        *lines = (struct lines){image->catalog, image, found, .real_path = os_real_path(found.path)};
    return lines;
}

void lines_close(struct lines *lines)
{
    if (!lines)
        return;
    ARRAY_EACH (unit, lines->units)
        frames_free(&unit->frames);
    dwarf_file_close(&lines->file);
    dwarf_file_close(&lines->supplement);
    free(lines->real_path);
    free(lines->units.items);
    free(lines->unit_ranges.ranges.items);
    table_free(&lines->texts);
    free(lines->spelling.items);
    free(lines);
}

/* Spelling. */

static void append(struct lines *lines, const char *data, size_t size)
{
    catalog_allocated(lines->catalog, ARRAY_APPEND(lines->spelling, data, size));
}

static void append_string(struct lines *lines, const char *text)
{
    append(lines, text, strlen(text));
}

static void append_line_number(struct lines *lines, uint32_t line)
{
    char text[1 + MAX_DECIMAL + DIGITS_SLACK] = ":";
    append(lines, text, (size_t)(put_decimal(text + 1, line) - text));
}

static const struct td_text *recall(const struct lines *lines, struct table_key key)
{
    const struct text_entry *entry = table_find(&lines->texts, sizeof *entry, key);
    return entry ? entry->text : NULL;
}

/* Makes a text of what was appended. */
static const struct td_text *remember(struct lines *lines, struct table_key key, bool is_shared)
{
    struct string spelled = {lines->spelling.items ? lines->spelling.items : "", lines->spelling.count};
    lines->spelling.count = 0;
    const struct td_text *text =
        is_shared ? catalog_intern(lines->catalog, spelled) : catalog_text(lines->catalog, spelled);
    struct text_entry *entry = text ? table_add(&lines->texts, sizeof *entry, key) : NULL;
    catalog_allocated(lines->catalog, entry);
    if (entry)
        entry->text = text;
    return text;
}

/* libdw has put the unit's directory ahead of only those files that lie directly in it. That is `directory`
 * if `unit` is NULL. */
static const struct td_text *spell_file(struct lines *lines, Dwarf_Die *unit, const char *directory,
                                        const char *path)
{
    if (!path || !strcmp(path, "???"))
        return NULL;
    struct table_key key = {(uintptr_t)path, 0};
    const struct td_text *known = recall(lines, key);
    if (known)
        return known;
    Dwarf_Attribute attribute;
    directory = unit ? dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute)) : directory;
    size_t size = directory ? strlen(directory) : 0;
    bool is_absolute = *path == '/' || *path == '\\' || (*path && path[1] == ':');
    if (size && !is_absolute && !(!strncmp(path, directory, size) && os_file_name(path) == path + size + 1)) {
        append(lines, directory, size);
        append_string(lines, directory[size - 1] == '/' ? "" : "/");
    }
    append_string(lines, path);
    return remember(lines, key, true);
}

const struct td_text *lines_spell_file(struct lines *lines, Dwarf_Die *unit, const char *path)
{
    return spell_file(lines, unit, NULL, path);
}

static const struct td_text *spell_source(struct lines *lines, const struct td_text *file, uint32_t line)
{
    struct table_key key = {(uintptr_t)file, line};
    const struct td_text *known = recall(lines, key);
    if (known)
        return known;
    append_string(lines, os_file_name(file->data));
    append_line_number(lines, line);
    return remember(lines, key, true);
}

static const struct td_text *spell_function(struct lines *lines, const char *name)
{
    struct table_key key = {(uintptr_t)name, UINT64_MAX};
    const struct td_text *known = recall(lines, key);
    if (known)
        return known;
    char *plain = demangle(name);
    append_string(lines, plain ? plain : name);
    free(plain);
    return remember(lines, key, true);
}

static uint32_t number_in(Dwarf_Die *entry, unsigned name, uint32_t otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) ? otherwise : (uint32_t)number;
}

/* Returns the frame, with its texts filled in. */
static struct frame *describe(struct lines *lines, struct unit *unit, struct frame *frame)
{
    if (!frame || frame->function)
        return frame;
    const char *name = frame_function(frame);
    frame->function = spell_function(lines, name ? name : "??");
    Dwarf_Files *files;
    if (frame->caller && !dwarf_getsrcfiles(&unit->entry, &files, NULL)) {
        size_t index = number_in(&frame->entry, DW_AT_call_file, UINT32_MAX);
        frame->call_file = lines_spell_file(lines, &unit->entry, dwarf_filesrc(files, index, NULL, NULL));
        frame->call_line = number_in(&frame->entry, DW_AT_call_line, 0);
    }
    return frame;
}

struct file_line {
    const struct td_text *file; /* or NULL */
    uint32_t line;              /* 0 if the compiler gives the code no one line */
};

static void append_frame(struct lines *lines, const struct td_text *function, struct file_line at)
{
    append(lines, function ? function->data : "??", function ? function->size : 2);
    append_string(lines, " at ");
    append(lines, at.file ? at.file->data : "??", at.file ? at.file->size : 2);
    append_line_number(lines, at.line);
}

static const struct td_text *spell_chain(struct lines *lines, struct unit *unit, struct frame *frame,
                                         struct file_line at, const struct td_text *symbol)
{
    const uint64_t parts[] = {(uintptr_t)frame, (uintptr_t)at.file, at.line, (uintptr_t)symbol};
    struct table_key key = table_key_of(parts, sizeof parts);
    const struct td_text *known = recall(lines, key);
    if (known)
        return known;
    /* Describing a frame spells texts of its own, so that comes first. */
    struct frame *last = describe(lines, unit, frames_outermost_call(&unit->frames, frame));
    symbol = symbol ? symbol : describe(lines, unit, frames_caller(&unit->frames, last))->function;
    struct frame *outer = frame;
    for (size_t i = 0; i < MOST_CHAIN_FRAMES && outer != last; i++)
        outer = frames_caller(&unit->frames, describe(lines, unit, outer));

    for (; frame->caller && frame->function && lines->spelling.count < MOST_CHAIN_SIZE;
         frame = frames_caller(&unit->frames, frame)) {
        append_frame(lines, frame->function, at);
        append_string(lines, " <- ");
        at = (struct file_line){frame->call_file, frame->call_line};
        if (frame == outer && frame != last)
            break;
    }
    if (frame->caller)
        append_string(lines, "... <- ");
    append_frame(lines, symbol, (struct file_line){last->call_file, last->call_line});
    return remember(lines, key, false);
}

/* libdw opens a split unit's file by itself, and would wait for ever on a FIFO. It looks in the unit's
 * directory and beside the debug file, where relative paths start too. */
static bool is_safe_to_open(const struct lines *lines, const char *directory, const char *name)
{
    const char *beside = lines->real_path ? lines->real_path : "";
    directory = *name == '/' || !directory ? "" : directory;
    int kept = *name == '/' || *directory == '/' ? 0 : (int)(os_file_name(beside) - beside);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s/%s", kept, beside, directory, name);
    enum os_type type = os_path_status(path).type;
    return type == OS_REGULAR || type == OS_ABSENT;
}

/* The entry that holds a unit's functions. With split DWARF it is in a .dwo file, which may be missing. */
static bool find_functions(struct lines *lines, struct unit *unit, Dwarf_Die *parent)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr(&unit->entry, DW_AT_dwo_name, &attribute));
    name = name ? name : dwarf_formstring(dwarf_attr(&unit->entry, DW_AT_GNU_dwo_name, &attribute));
    *parent = unit->entry;
    if (!name)
        return true;
    const char *directory = dwarf_formstring(dwarf_attr(&unit->entry, DW_AT_comp_dir, &attribute));
    if (is_safe_to_open(lines, NULL, name) && is_safe_to_open(lines, directory, name) &&
        !dwarf_cu_info(unit->entry.cu, NULL, NULL, NULL, parent, NULL, NULL, NULL) && parent->addr)
        return true;
    if (!lines->has_told_split_unit)
        catalog_warn(lines->catalog,
                     "%s lacks its split DWARF %s, so inlined code has only its innermost line",
                     lines->found.origin, name);
    lines->has_told_split_unit = true;
    return false;
}

void lines_read_frames(struct lines *lines, struct unit *unit)
{
    Dwarf_Die parent;
    if (!unit->has_frames && find_functions(lines, unit, &parent) &&
        !catalog_allocated(lines->catalog, frames_read(&unit->frames, &lines->file, &parent)))
        frames_free(&unit->frames);
    unit->has_frames = true;
}

size_t lines_read_rows(struct lines *lines, struct unit *unit, Dwarf_Lines **rows)
{
    size_t count = 0;
    if (dwarf_hasattr(&unit->entry, DW_AT_stmt_list) && dwarf_getsrclines(&unit->entry, rows, &count))
        tell_damage(lines, dwarf_errmsg(-1));
    return count;
}

static struct frame *inlined_frame(struct lines *lines, struct unit *unit, uint64_t address)
{
    lines_read_frames(lines, unit);
    struct frame *frame = frames_innermost(&unit->frames, address);
    return frame && frame->caller ? frame : NULL;
}

/* NULL where there is none, or the units were not read. */
static struct unit *unit_at(struct lines *lines, uint64_t address)
{
    const struct overlay_range *range = overlay_find(&lines->unit_ranges, address);
    return range ? &lines->units.items[range->value] : NULL;
}

static struct file_line innermost_location(struct lines *lines, struct unit *unit, uint64_t address)
{
    Dwarf_Line *row = unit ? dwarf_getsrc_die(&unit->entry, address) : NULL;
    const char *directory = NULL;
    if (unit && !row) /* to tell of any damage */
        lines_read_rows(lines, unit, &(Dwarf_Lines *){NULL});
    if (lines->file.lacks_units &&
        !line_tables_find(&lines->file.line_tables, lines->file.dwarf, address, &row, &directory))
        tell_damage(lines, dwarf_errmsg(-1));
    int line;
    if (!row || dwarf_lineno(row, &line))
        return (struct file_line){0};
    return (struct file_line){
        spell_file(lines, unit ? &unit->entry : NULL, directory, dwarf_linesrc(row, NULL, NULL)),
        (uint32_t)line};
}

struct source_texts lines_find(struct lines *lines, uint64_t address, const struct td_text *symbol,
                               uint32_t flags)
{
    struct source_texts texts = {0};
    bool wants_chain = !(flags & TD_SELECT_NO_INLINE_FRAMES);
    bool needs_frames = wants_chain || flags & TD_SELECT_OUTERMOST_LINE;
    if (!lines_read_file(lines, needs_frames))
        return texts;
    struct unit *unit = unit_at(lines, address);
    struct file_line at = innermost_location(lines, unit, address);
    struct frame *frame = unit && needs_frames ? inlined_frame(lines, unit, address) : NULL;
    if (frame && wants_chain)
        texts.inlined = spell_chain(lines, unit, frame, at, symbol);
    if (frame && flags & TD_SELECT_OUTERMOST_LINE) {
        frame = describe(lines, unit, frames_outermost_call(&unit->frames, frame));
        at = (struct file_line){frame->call_file, frame->call_line};
    }
    texts.file = at.file;
    texts.source = at.file && at.line ? spell_source(lines, at.file, at.line) : NULL;
    return texts;
}

size_t lines_find_calls(struct lines *lines, uint64_t address, struct inlined_call *calls, size_t most)
{
    struct unit *unit = lines_read_file(lines, true) ? unit_at(lines, address) : NULL;
    size_t count = 0;
    for (struct frame *frame = unit ? inlined_frame(lines, unit, address) : NULL;
         frame && frame->caller && count < most; frame = frames_caller(&unit->frames, frame)) {
        const struct td_text *file = describe(lines, unit, frame)->call_file;
        calls[count++] = (struct inlined_call){
            frame,
            frame->function,
            {file && frame->call_line ? spell_source(lines, file, frame->call_line) : NULL, file, NULL}};
    }
    return count;
}
