#include "console.h"

#include "base/escape.h"
#include "base/os.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { STANDARD_INPUT, STANDARD_OUTPUT, BUFFER_SIZE = 2 * TD_OUTPUT_MAX_RESERVE };

struct console {
    struct td_output output; /* first, so that a refill finds the rest */
    const struct options *options;
    struct print_style style;
    struct td_printer *printer;
    struct arena arena;
    bool atomic, switched;
    const char *path;      /* NULL for standard output */
    const char *target;    /* what an atomic file becomes */
    const char *temporary; /* and what it is called until then */
    int file;
    bool failed, reader_gone;
    char buffer[BUFFER_SIZE];
};

static void fail(struct console *console, const char *reason)
{
    if (!console->failed)
        complain("cannot write %s: %s", console->path ? console->path : "the output", reason);
    console->failed = true;
}

static bool is_same_file(struct os_status a, struct os_status b)
{
    return a.type == OS_REGULAR && b.type == OS_REGULAR && a.device == b.device && a.inode == b.inode;
}

struct search {
    struct os_status wanted;
    bool found;
};

static bool compare_file(void *context, const char *path, const char *name)
{
    (void)name;
    struct search *search = context;
    search->found |= path && is_same_file(search->wanted, os_path_status(path));
    return !search->found;
}

/* Traced binaries are inputs too, wherever they were found. */
static bool is_binary_or_recording(const char *path)
{
    char start[8] = "";
    int file = path ? os_open_regular(path) : -1;
    if (file >= 0) {
        os_read(file, start, sizeof start);
        os_close(file);
    }
    return memcmp(start, "\177ELF", 4) == 0 || memcmp(start, "PERFILE2", 8) == 0 ||
           memcmp(start, "2ELIFREP", 8) == 0;
}

static bool is_an_input(struct console *console)
{
    const struct options *options = console->options;
    struct search search = {console->path ? os_path_status(console->path) : os_file_status(STANDARD_OUTPUT),
                            false};
    if (search.wanted.type != OS_REGULAR)
        return false;
    for (const char *const *file = options->files; *file; file++) {
        if (strcmp(*file, "-") == 0)
            search.found |= is_same_file(search.wanted, os_file_status(STANDARD_INPUT));
        else if (console->path || os_path_status(*file).type != OS_DIRECTORY)
            os_list_directory(*file, true, compare_file, &search);
    }
    for (const char *const *image = options->open.images; image && *image; image++) {
        const char *at = strrchr(*image, '@');
        const char *path = at ? arena_copy(&console->arena, *image, (size_t)(at - *image)) : NULL;
        compare_file(&search, path ? path : *image, NULL);
    }
    for (const char *const *symdir = options->open.symdirs; symdir && *symdir; symdir++)
        compare_file(&search, *symdir, NULL);
    compare_file(&search, options->open.buildid_dir, NULL);
    compare_file(&search, options->open.vmlinux, NULL);
    compare_file(&search, options->open.kallsyms, NULL);
    return search.found || is_binary_or_recording(console->path);
}

static void aim_at(struct console *console, const char *path)
{
    console->path = path && strcmp(path, "-") != 0 ? arena_string(&console->arena, path) : NULL;
    console->file = path && strcmp(path, "-") != 0 ? -1 : STANDARD_OUTPUT;
    console->temporary = NULL;
    if (is_an_input(console))
        fail(console, "it is an input, a recording or a binary, and those are never written over");
    /* To open /dev/stdout afresh would lose what a file that is appended to already holds. */
    if (console->path && is_same_file(os_path_status(console->path), os_file_status(STANDARD_OUTPUT))) {
        console->path = NULL;
        console->file = STANDARD_OUTPUT;
    }
}

static bool open_file(struct console *console)
{
    if (console->file >= 0)
        return true;
    enum os_type type = console->path ? os_path_status(console->path).type : OS_OTHER;
    if (console->atomic && (type == OS_ABSENT || type == OS_REGULAR)) {
        char *real = os_real_path(console->path);
        console->target = real ? arena_string(&console->arena, real) : console->path;
        free(real);
        const char *temporary =
            console->target ? arena_format(&console->arena, "%s.%u.part", console->target, os_process_id())
                            : NULL;
        console->file = temporary ? os_create(temporary) : -1;
        console->temporary = console->file < 0 ? NULL : temporary;
        if (console->temporary)
            os_copy_permissions(console->file, console->target);
    } else if (console->path) {
        console->file = os_open_for_writing(console->path);
    }
    if (console->file < 0)
        fail(console, strerror(errno));
    return console->file >= 0;
}

bool console_stopped(const struct console *console)
{
    return console->failed || console->reader_gone;
}

static void write_through(struct console *console, const char *data, size_t size)
{
    if (!size || console_stopped(console) || !open_file(console) || os_write(console->file, data, size))
        return;
    if (errno == EPIPE)
        console->reader_gone = true;
    else
        fail(console, strerror(errno));
}

static void flush(struct td_output *output)
{
    struct console *console = (struct console *)output;
    write_through(console, console->buffer, (size_t)(output->next - console->buffer));
    *output = (struct td_output){console->buffer, console->buffer + BUFFER_SIZE};
}

bool console_write(struct console *console, const char *data, size_t size)
{
    flush(&console->output);
    write_through(console, data, size);
    return !console_stopped(console);
}

static void finish_file(struct console *console, bool keep)
{
    flush(&console->output);
    bool is_directory = console->path && os_path_status(console->path).type == OS_DIRECTORY;
    if (keep && !console->failed && !is_directory)
        open_file(console);
    if (console->path && console->file >= 0 && !os_close(console->file))
        fail(console, strerror(errno));
    if (console->temporary && keep && !console->failed && !os_rename(console->temporary, console->target))
        fail(console, strerror(errno));
    if (console->temporary && (!keep || console->failed))
        os_remove(console->temporary);
}

void console_switch_file(struct console *console, const char *path)
{
    finish_file(console, console->file >= 0 || console->output.next != console->buffer || console->switched);
    console->switched = true;
    aim_at(console, path);
}

struct console *console_create(const struct options *options, bool atomic)
{
    struct console *console = malloc(sizeof *console);
    if (!console) {
        complain("out of memory");
        return NULL;
    }
    memset(console, 0, offsetof(struct console, buffer));
    console->output = (struct td_output){console->buffer, console->buffer + BUFFER_SIZE};
    console->options = options;
    console->style = options->style;
    console->atomic = atomic;
    aim_at(console, options->output);
    if (!console->failed)
        return console;
    console_close(console, false);
    return NULL;
}

bool console_close(struct console *console, bool keep)
{
    finish_file(console, keep);
    bool written = !console->failed;
    td_printer_free(console->printer);
    arena_free(&console->arena);
    free(console);
    return written;
}

bool console_is_terminal(const struct console *console)
{
    return !console->path && os_is_terminal(STANDARD_OUTPUT);
}

enum output_format console_format(const struct console *console)
{
    return console->style.format;
}

char *console_reserve(struct console *console)
{
    if (console->output.limit - console->output.next < TD_OUTPUT_MAX_RESERVE)
        flush(&console->output);
    return console->output.next;
}

void console_commit(struct console *console, char *end)
{
    console->output.next = end;
}

void console_append(struct console *console, const char *data, size_t size)
{
    if (size > TD_OUTPUT_MAX_RESERVE)
        console_write(console, data, size);
    else
        console->output.next = mempcpy(console_reserve(console), data, size);
}

void console_print(struct console *console, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(console_reserve(console), TD_OUTPUT_MAX_RESERVE, format, arguments);
    va_end(arguments);
    console->output.next += size < 0 ? 0 : min_u64((size_t)size, TD_OUTPUT_MAX_RESERVE - 1);
}

void console_print_name(struct console *console, const struct td_text *name)
{
    enum { STEP = TD_OUTPUT_MAX_RESERVE / 8, LONGEST_CHARACTER = 4 };
    for (size_t at = 0, end; at < name->size; at = end) {
        end = min_u64(at + STEP, name->size);
        while (end < min_u64(at + STEP + LONGEST_CHARACTER, name->size) && (name->data[end] & 0xc0) == 0x80)
            end++; /* half a character would be shown as bytes */
        struct td_text part = {name->data + at, (uint32_t)(end - at), 0};
        console->output.next = put_escaped(console_reserve(console), &part, FORMAT_TEXT);
    }
}

void console_set_color(struct console *console, const char *attributes)
{
    if (console->style.color && attributes)
        console_print(console, "\033[%sm", attributes);
}

void console_print_colored(struct console *console, const char *attributes, const char *text)
{
    console_set_color(console, attributes);
    console_print(console, "%s", text);
    console_set_color(console, "0");
}

void console_print_row(struct console *console, const char *const *columns)
{
    for (; *columns; columns++)
        console_print(console, "%s%c", *columns, columns[1] ? ',' : '\n');
}

/* "type", and then each name that the kinds' fields have. NULL when memory runs out. */
static const char *const *list_columns(struct arena *arena, const struct td_kind *const *kinds)
{
    size_t most = 2, count = 1;
    for (size_t k = 0; kinds[k]; k++)
        most += kinds[k]->field_count;
    const char **columns = arena_alloc(arena, most * sizeof *columns);
    for (size_t k = 0; columns && kinds[k]; k++) {
        columns[0] = "type";
        for (uint32_t i = 0; i < kinds[k]->field_count; i++) {
            bool is_new = true;
            for (size_t earlier = 0; earlier < k; earlier++)
                is_new &= td_kind_find_field(kinds[earlier], kinds[k]->fields[i].name) < 0;
            if (is_new)
                columns[count++] = kinds[k]->fields[i].name;
        }
    }
    return columns;
}

void console_begin_tables(struct console *console, const struct td_kind *const *kinds)
{
    if (console->style.format != FORMAT_CSV)
        return;
    td_printer_free(console->printer); /* it has a copy of the style */
    console->printer = NULL;
    console->style.csv_levels = kinds[0]->level;
    if (!console->style.columns)
        console->style.columns = list_columns(&console->arena, kinds);
    if (console->style.columns)
        console_print_row(console, console->style.columns);
    else
        fail(console, "out of memory");
}

void console_begin_table(struct console *console, const struct td_kind *kind)
{
    console_begin_tables(console, (const struct td_kind *const[]){kind, NULL});
}

void console_print_items(struct console *console, const struct td_item *items, size_t count)
{
    if (!console->printer)
        console->printer = printer_for_style(&console->style);
    if (!console->failed &&
        (!console->printer || !td_printer_print(console->printer, items, count, &console->output, flush)))
        fail(console, "out of memory");
}
