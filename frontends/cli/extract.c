/* --extract: the library's files, into a directory in which nothing is written over. */
#include "base/array.h"
#include "base/os.h"
#include "cli/actions.h"
#include "cli/session.h"

#include <errno.h>

struct folder {
    struct options *options;
    int file;
    const char *path; /* of that file */
    ARRAY(const char *) written;
    struct problems errors;
};

static bool succeeded(bool success, const char *path)
{
    if (!success && errno == EEXIST)
        complain("%s exists, and --extract overwrites nothing; name a new directory", path);
    else if (!success)
        complain("cannot write %s: %s", path, strerror(errno));
    return success;
}

static bool close_file(struct folder *folder)
{
    int file = folder->file;
    folder->file = -1;
    return file < 0 || succeeded(os_close(file), folder->path);
}

static bool begin_file(void *context, const char *name)
{
    struct folder *folder = context;
    const char *path =
        arena_format(&folder->options->arena, "%s/%s", folder->options->extract_directory, name);
    if (!close_file(folder) ||
        !succeeded(path && ARRAY_RESERVE(folder->written, folder->written.count + 1), name))
        return false;
    folder->path = path;
    folder->file = os_create(path);
    return succeeded(folder->file >= 0, path) && ARRAY_PUSH(folder->written, path);
}

static bool write_file(void *context, const char *data, size_t size)
{
    struct folder *folder = context;
    return succeeded(os_write(folder->file, data, size), folder->path);
}

static bool take_errors(void *context, const struct td_batch *batch)
{
    struct folder *folder = context;
    bool is_kept = problems_add(&folder->errors, batch);
    if (!is_kept)
        complain("out of memory");
    return is_kept;
}

static bool extract(struct folder *folder, struct td_reader *reader, struct console *console)
{
    const char *directory = folder->options->extract_directory;
    struct td_file_sink sink = {sizeof sink, folder, begin_file, write_file, take_errors};
    struct td_error error = {0};
    bool whole = succeeded(os_make_directory(directory), directory) &&
                 td_reader_extract(reader, &sink, &error) == TD_OK;
    whole &= close_file(folder);
    if (error.status != TD_OK && error.status != TD_STOPPED)
        complain("%s", error.message);
    /* Part of a set of files would mislead, and would be in the way of the next try. */
    ARRAY_EACH (path, folder->written)
        if (whole)
            console_print(console, "%s\n", *path);
        else
            os_remove(*path);
    return whole;
}

/* --pid leaves the trace whole, and chooses the code of a snapshot, which only a format with elements has. */
static bool select_bytes(struct td_reader *reader, struct td_selection selection)
{
    struct td_selection bytes = selection;
    bytes.levels = TD_LEVEL_RAW;
    bytes.pids = (struct td_set){0};
    if (!session_select(reader, &bytes))
        return false;
    if (!selection.pids.count)
        return true;
    struct td_format format;
    td_reader_format(reader, &format);
    selection.levels = TD_LEVEL_PACKET;
    if (format.levels & TD_LEVEL_ELEMENT)
        return session_select(reader, &selection);
    complain("--pid chooses the code of a snapshot, and %s trace is extracted without code", format.title);
    return false;
}

enum exit_status run_extract(struct options *options, struct console *console)
{
    struct td_reader *reader = session_open(options, options->files[0]);
    struct folder folder = {.options = options, .file = -1};
    bool is_written = reader && select_bytes(reader, options->selection) && extract(&folder, reader, console);
    struct session session = {options, console, reader, options->files[0], .lists_errors = true};
    enum exit_status status = session_list_problems(&session, &folder.errors) ? EXIT_PARTIAL : EXIT_WHOLE;
    problems_free(&folder.errors);
    free(folder.written.items);
    td_reader_close(reader);
    return is_written ? status : EXIT_FAILED;
}
