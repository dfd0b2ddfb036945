#include "table/names.h"

#include <ctype.h>

#define CUT "..."

enum { CUT_SIZE = sizeof CUT - 1, MOST_FOLDERS = 32, MOST_DEPTH = 4 };

struct ending {
    struct table_key key, file;
    bool is_shared;
};

/* Where the part of a path that ends at `end` starts. */
static size_t part_start(const struct td_text *file, size_t end)
{
    const char *slash = memrchr(file->data, '/', end);
    return slash ? (size_t)(slash - file->data) + 1 : 0;
}

struct td_text file_name_of(struct td_text path)
{
    size_t start = part_start(&path, path.size);
    return td_text_make(path.data + start, path.size - start);
}

void file_endings_add(struct table *endings, const struct td_text *file)
{
    struct table_key whole = table_key_of(file->data, file->size);
    size_t start = file->size + 1;
    for (int i = 0; start && i < MOST_FOLDERS; i++) {
        start = part_start(file, start - 1);
        size_t before = endings->count;
        struct ending *ending =
            table_find_or_add(endings, sizeof *ending, table_key_of(file->data + start, file->size - start));
        if (!ending)
            return;
        if (endings->count > before)
            ending->file = whole;
        else if (ending->file.a == whole.a && ending->file.b == whole.b)
            return;
        else
            ending->is_shared = true;
    }
}

struct td_text line_with_folders(struct arena *arena, const struct table *endings, const struct td_text *file,
                                 struct td_text line)
{
    size_t name = part_start(file, file->size), start = name;
    for (; start; start = part_start(file, start - 1)) {
        const struct ending *ending =
            table_find(endings, sizeof *ending, table_key_of(file->data + start, file->size - start));
        if (ending && !ending->is_shared)
            break;
    }
    const char *text =
        arena_format(arena, "%.*s%.*s", (int)(name - start), file->data + start, (int)line.size, line.data);
    return text ? td_text_make(text, strlen(text)) : line;
}

/* Steps forward to the start of a UTF-8 character. */
static size_t whole_character(struct td_text text, size_t at)
{
    while (at < text.size && (text.data[at] & 0xc0) == 0x80)
        at++;
    return at;
}

/* Keeps `head` bytes, or a few less, from the start, and the rest from the end. */
static struct td_text cut_out(struct arena *arena, struct td_text text, size_t head, unsigned width)
{
    size_t tail = whole_character(text, text.size - (width - CUT_SIZE - head));
    while (head && whole_character(text, head) != head)
        head--;
    const char *cut = arena_format(arena, "%.*s" CUT "%.*s", (int)head, text.data, (int)(text.size - tail),
                                   text.data + tail);
    return cut ? td_text_make(cut, strlen(cut)) : text;
}

struct td_text shorten_from_start(struct arena *arena, struct td_text text, unsigned width)
{
    return cut_out(arena, text, 0, width);
}

/* How many bytes from `at` are an operator's name, whose brackets enclose nothing. */
static size_t operator_size(struct td_text name, size_t at)
{
    const char *const signs[] = {"<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "()", "<", ">"};
    const size_t word = strlen("operator");
    if (name.size - at < word || memcmp(name.data + at, "operator", word) != 0)
        return 0;
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (name.size - at - word >= strlen(signs[i]) &&
            !memcmp(name.data + at + word, signs[i], strlen(signs[i])))
            return word + strlen(signs[i]);
    }
    return 0;
}

/* Copies a name, with CUT for what lies within more than `most` brackets. Returns the size of the copy, which
 * is no larger. */
static size_t fold(char *folded, struct td_text name, unsigned most)
{
    size_t size = 0, opened = 0;
    unsigned depth = 0;
    for (size_t at = 0, step; at < name.size; at += step) {
        step = max_u64(operator_size(name, at), 1);
        char character = name.data[at];
        if ((character == '>' || character == ')') && depth && depth-- == most + 1 &&
            size - opened > CUT_SIZE)
            size = (size_t)((char *)mempcpy(folded + opened, CUT, CUT_SIZE) - folded);
        memcpy(folded + size, name.data + at, step);
        size += step;
        if ((character == '<' || character == '(') && depth++ == most)
            opened = size;
    }
    return size;
}

struct td_text shorten_symbol(struct arena *arena, struct td_text symbol, unsigned width)
{
    char *folded = arena_alloc(arena, symbol.size);
    struct td_text text = symbol;
    for (unsigned most = MOST_DEPTH; folded && text.size > width && most--;)
        text = td_text_make(folded, fold(folded, symbol, most));
    /* The function's own name is near the end, once what GCC adds to a specialised copy is gone. */
    const char *clone =
        text.size > width ? memmem(text.data, text.size, " [clone ", strlen(" [clone ")) : NULL;
    if (clone)
        text = td_text_make(text.data, (size_t)(clone - text.data));
    return text.size > width ? cut_out(arena, text, width / 4, width) : text;
}

struct td_text without_clone_suffix(struct td_text symbol)
{
    /* A number must follow, since Java's and Go's names have such words between dots too. */
    const char *const marks[] = {".isra.",     ".constprop.", ".part.",   ".cold.",
                                 ".lto_priv.", ".llvm.",      ".__uniq.", ".specialized."};
    const char *end = memmem(symbol.data, symbol.size, " [clone ", strlen(" [clone "));
    size_t size = end ? (size_t)(end - symbol.data) : symbol.size;
    const char *const endings[] = {".localalias", ".cold"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t ending = strlen(endings[i]);
        size -= size > ending && memcmp(symbol.data + size - ending, endings[i], ending) == 0 ? ending : 0;
    }
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        const char *mark = memmem(symbol.data, size - !!size, marks[i], strlen(marks[i]));
        if (mark && mark > symbol.data && isdigit((unsigned char)mark[strlen(marks[i])]))
            size = (size_t)(mark - symbol.data);
    }
    symbol.size = (uint32_t)size;
    return symbol;
}
