#include "backends/etm/ini_file.h"

#include "base/os.h"
#include "core/model/error.h"

#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <strings.h>

struct parse {
    struct arena *arena;
    const char *next;
    ARRAY(struct ini_entry) entries;
    bool out_of_memory;
};

/* Hands the library a line without what it would misread: the indent, which to it continues the value above,
 * a comment after a #, and a register's number, as in NAME(id:0x4), whose colon would end the key. */
static char *next_line(char *line, int size, void *context)
{
    struct parse *parse = context;
    parse->next += strspn(parse->next, " \t");
    if (!*parse->next)
        return NULL;
    size_t length = strcspn(parse->next, "\r\n");
    if (length + 2 > (size_t)size)
        snprintf(line, (size_t)size, "too long");
    else
        snprintf(line, (size_t)size, "%.*s\n", (int)length, parse->next);
    parse->next += length;
    parse->next += *parse->next == '\r';
    parse->next += *parse->next == '\n';

    char *comment = strstr(line, " #"), *bracket = line + strcspn(line, "(=[");
    if (comment)
        *comment = '\0';
    if (*bracket == '(')
        memset(bracket, ' ', strcspn(bracket, "=\n"));
    return line;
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
    struct ini_entry entry = {
        last && strcmp(last->section, section) == 0 ? last->section : copy_unquoted(parse->arena, section),
        copy_unquoted(parse->arena, key), copy_unquoted(parse->arena, value ? value : "")};
    parse->out_of_memory |= !entry.section || !entry.key || !entry.value;
    parse->entries.items[parse->entries.count++] = entry;
    return !parse->out_of_memory;
}

bool ini_read(struct recording *recording, const char *name, struct ini *ini, const char **problem)
{
    struct arena *arena = &recording->arena;
    const char *path = arena_format(arena, "%s/%s", recording->directory, name);
    size_t size = 0;
    char *text = path ? os_read_file(path, MIB(1), &size) : NULL;
    if (!text) {
        *problem = errno == EFBIG ? "it is larger than the limit of 1 MiB" : strerror(errno);
        return false;
    }
    struct parse parse = {.arena = arena, .next = text};
    int bad_line = ini_parse_stream(next_line, &parse, take_entry, &parse);
    bool is_text = strlen(text) == size;
    *ini = (struct ini){name, NULL, parse.entries.count};
    if (ini->count)
        ini->entries = (void *)arena_copy(arena, parse.entries.items, ini->count * sizeof *ini->entries);
    free(parse.entries.items);
    free(text);

    *problem = OUT_OF_MEMORY;
    if (!recording_allocated(recording, !parse.out_of_memory && (ini->entries || !ini->count)))
        return false;
    const char *place =
        arena_format(arena, "line %d is too long, or is neither [section] nor key=value", bad_line);
    *problem = !is_text ? "it is not ASCII or UTF-8 text" : place ? place : *problem;
    return is_text && !bad_line;
}

const char *ini_value(const struct ini *ini, const char *section, const char *key)
{
    for (const struct ini_entry *entry = ini->entries; entry && entry < ini->entries + ini->count; entry++)
        if (strcasecmp(entry->key, key) == 0 && strcasecmp(entry->section, section) == 0)
            return entry->value[0] ? entry->value : NULL;
    return NULL;
}
