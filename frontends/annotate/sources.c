#include "annotate/sources.h"

#include "base/os.h"
#include "complain.h"

#define MAX_SOURCE_SIZE MIB(256)

struct source_file {
    struct table_key key;        /* of its path */
    char *data;                  /* NULL if it was not found */
    ARRAY(uint32_t) line_starts; /* and, last, where one more would start */
    bool was_too_short;
};

/* A binary can name any path, and one from elsewhere must not get a key or a password into the listing. */
static bool is_named_as_source(const char *path)
{
    static const char endings[] =
        " c h cc cp cpp cxx c++ hh hp hpp hxx h++ tcc ipp inl inc def i ii s sx asm rs go zig d "
        "m mm swift f for f77 f90 f95 f03 f08 adb ads pas pp cu cuh cl ispc y l ll yy ml hs nim ";
    const char *dot = strrchr(os_file_name(path), '.');
    char ending[16];
    if (!dot)
        return strstr(path, "/include/c++/") && !strstr(strstr(path, "/include/c++/"), "..");
    size_t size = strlen(dot);
    if (size + 2 > sizeof ending)
        return false;
    memcpy(mempcpy(ending, dot, size), " ", 2);
    ending[0] = ' ';
    return size > 1 && strcasestr(endings, ending);
}

static char *read_under(struct sources *sources, const char *folder, const char *path, size_t *size)
{
    const char *whole = arena_format(&sources->arena, "%s/%s", folder, path);
    sources->exhausted |= !whole;
    return whole ? os_read_file(whole, MAX_SOURCE_SIZE, size) : NULL;
}

/* Under a source folder, the longest ending of the path that is there. */
static char *find_and_read(struct sources *sources, const char *path, size_t *size)
{
    const struct options *options = sources->options;
    char *data = NULL;
    for (const char *ending = path; ending && !data; ending = strchr(ending + 1, '/')) {
        for (const char *const *folder = options->source_dirs; folder && *folder && !data; folder++)
            data = strstr(ending, "../") ? NULL : read_under(sources, *folder, ending, size);
    }
    if (data || !is_named_as_source(path))
        return data;
    data = options->open.symfs ? read_under(sources, options->open.symfs, path, size) : NULL;
    return data ? data : os_read_file(path, MAX_SOURCE_SIZE, size);
}

static void load(struct sources *sources, struct source_file *file, const char *path)
{
    size_t size = 0;
    file->data = *path ? find_and_read(sources, path, &size) : NULL;
    if (!file->data) {
        complain("no source: %s %s; give a folder that has it with --source-dir DIR", path,
                 is_named_as_source(path) ? "was not found"
                                          : "is not named as source files are, so it was not read");
        return;
    }
    size_t start = 0;
    while (ARRAY_PUSH(file->line_starts, (uint32_t)start)) {
        if (start >= size)
            return;
        const char *end = memchr(file->data + start, '\n', size - start);
        start = (end ? (size_t)(end - file->data) : size) + 1;
    }
    sources->exhausted = true;
}

bool source_line_text(struct sources *sources, const struct td_source_line *line, struct td_text *text)
{
    struct table_key key = table_key_of(line->file->data, line->file->size);
    struct source_file *file = table_find(&sources->files, sizeof *file, key);
    if (!file) {
        const char *path = arena_copy(&sources->arena, line->file->data, line->file->size);
        file = path ? table_add(&sources->files, sizeof *file, key) : NULL;
        sources->exhausted |= !file;
        if (file)
            load(sources, file, path);
    }
    if (!file || !file->data || !line->number)
        return false;
    if (line->number >= file->line_starts.count) {
        if (!file->was_too_short)
            complain("%.*s has no line %u, so it is not the file that was compiled", (int)line->file->size,
                     line->file->data, line->number);
        file->was_too_short = true;
        return false;
    }
    const char *start = file->data + file->line_starts.items[line->number - 1];
    size_t size = file->line_starts.items[line->number] - file->line_starts.items[line->number - 1] - 1;
    *text = td_text_make(start, size - (size && start[size - 1] == '\r'));
    return true;
}

void sources_free(struct sources *sources)
{
    TABLE_EACH (struct source_file, file, sources->files) {
        free(file->data);
        free(file->line_starts.items);
    }
    table_free(&sources->files);
    arena_free(&sources->arena);
}
