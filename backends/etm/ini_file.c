#include "backends/etm/ini_file.h"

#include "base/os.h"
#include "core/model/error.h"

#include <errno.h>
#include <ini.h>
#include <stdio.h>

#define BLANKS " \t"

struct parse {
    struct arena *arena;
    char *next;
    const char *line, *library_line; /* the latest, whole; and the library's copy of its start */
    struct string qualifier;
    ARRAY(struct ini_entry) entries;
    bool out_of_memory;
};

static size_t without_last_blanks(const char *text, size_t length)
{
    while (length && strchr(BLANKS, text[length - 1]))
        length--;
    return length;
}

static size_t without_comment(const char *line, size_t length)
{
    for (size_t at = 1; at < length; at++)
        if (strchr(";#", line[at]) && strchr(BLANKS, line[at - 1]))
            return at;
    return length;
}

/* Hands the library a line without what it would misread: the indent, which to it continues the value above,
 * a comment after a #, and a qualifier, as in NAME(id:0x4), whose colon would end the key. The library has
 * room for only 200 bytes, which is enough to find where the value starts. */
static char *next_line(char *copy, int size, void *context)
{
    struct parse *parse = context;
    char *line = parse->next + strspn(parse->next, BLANKS);
    if (!*line)
        return NULL;
    size_t length = strcspn(line, "\r\n");
    parse->next = line + length;
    parse->next += *parse->next == '\r';
    parse->next += *parse->next == '\n';
    line[without_last_blanks(line, without_comment(line, length))] = '\0';
    snprintf(copy, (size_t)size, "%.*s\n", size - 2, line);
    parse->line = line;
    parse->library_line = copy;

    size_t bracket = strcspn(copy, "(=[");
    parse->qualifier = (struct string){"", 0};
    if (copy[bracket] == '(') {
        parse->qualifier = (struct string){line + bracket + 1, strcspn(line + bracket + 1, ")=")};
        memset(copy + bracket, ' ', strcspn(copy + bracket, "=\n"));
    }
    return copy;
}

static const char *copy_unquoted(struct arena *arena, const char *text)
{
    size_t length = strlen(text);
    bool is_quoted = length >= 2 && text[0] == '"' && text[length - 1] == '"';
    return arena_copy(arena, text + is_quoted, length - 2 * is_quoted);
}

static int take_entry(void *context, const char *section, const char *key, const char *value)
{
    struct parse *parse = context;
    if (!ARRAY_RESERVE(parse->entries, parse->entries.count + 1) || !parse->entries.items) {
        parse->out_of_memory = true;
        return false;
    }
    const struct ini_entry *last = ARRAY_LAST(parse->entries);
    const char *whole_value = value && *value ? parse->line + (value - parse->library_line) : "";
    struct ini_entry entry = {
        last && strcmp(last->section, section) == 0 ? last->section : copy_unquoted(parse->arena, section),
        copy_unquoted(parse->arena, key), copy_unquoted(parse->arena, whole_value),
        parse->qualifier.size ? arena_copy(parse->arena, parse->qualifier.data, parse->qualifier.size) : ""};
    parse->out_of_memory |= !entry.section || !entry.key || !entry.value || !entry.qualifier;
    parse->entries.items[parse->entries.count++] = entry;
    return !parse->out_of_memory;
}

bool ini_read(struct recording *recording, const char *name, struct ini *ini, const char **problem)
{
    struct arena *arena = &recording->arena;
    const char *path = arena_format(arena, "%s/%s", recording->directory, name);
    size_t size = 0;
    char *text = path ? os_read_file(path, MIB(16), &size) : NULL;
    if (!text) {
        *problem = errno == EFBIG ? "it is larger than the limit of 16 MiB" : strerror(errno);
        return false;
    }
    bool is_text = strlen(text) == size;
    struct parse parse = {.arena = arena, .next = text};
    int bad_line = ini_parse_stream(next_line, &parse, take_entry, &parse);
    *ini = (struct ini){name, NULL, parse.entries.count, size};
    if (ini->count)
        ini->entries = (void *)arena_copy(arena, parse.entries.items, ini->count * sizeof *ini->entries);
    free(parse.entries.items);
    free(text);

    *problem = OUT_OF_MEMORY;
    if (!recording_allocated(recording, !parse.out_of_memory && (ini->entries || !ini->count)))
        return false;
    if (is_text && !bad_line)
        return true;
    const char *place = arena_format(arena, "line %d is neither [section] nor key=value", bad_line);
    *problem = !is_text ? "it is not ASCII or UTF-8 text" : place ? place : *problem;
    return false;
}

const char *ini_value(const struct ini *ini, const char *section, const char *key)
{
    for (const struct ini_entry *entry = ini->entries; entry && entry < ini->entries + ini->count; entry++)
        if (ini_equals(entry->key, key) && ini_equals(entry->section, section))
            return entry->value[0] ? entry->value : NULL;
    return NULL;
}

const char *ini_next_name(struct recording *recording, const char **list)
{
    const char *start = *list ? *list + strspn(*list, "," BLANKS) : "";
    size_t length = strcspn(start, ",");
    if (!length)
        return NULL;
    *list = start + length;
    const char *name = arena_copy(&recording->arena, start, without_last_blanks(start, length));
    recording_allocated(recording, name != NULL);
    return name;
}

bool ini_number(const char *text, uint64_t *value)
{
    char *end;
    errno = 0;
    *value = text ? strtoull(text, &end, 0) : 0;
    return text && text[0] >= '0' && text[0] <= '9' && !*end && !errno;
}
