#include "core/places/symbol_text.h"

#define UTF8_MARK "\xef\xbb\xbf"

static struct string take(struct string *text, size_t size)
{
    struct string taken = {text->data, size};
    *text = (struct string){text->data + size, text->size - size};
    return taken;
}

static bool is_blank(char character)
{
    return (unsigned char)character <= ' ';
}

static struct string trimmed(struct string text)
{
    while (text.size && is_blank(*text.data))
        take(&text, 1);
    while (text.size && is_blank(text.data[text.size - 1]))
        text.size--;
    return text;
}

static struct string take_line(struct string *text)
{
    if (string_starts_with(*text, UTF8_MARK))
        take(text, strlen(UTF8_MARK));
    size_t size = strcspn(text->data, "\r\n");
    while (size < text->size && !text->data[size])
        size += 1 + strcspn(text->data + size + 1, "\r\n");
    return trimmed(take(text, min_u64(size + 1, text->size)));
}

/* Takes the blanks after it too. */
static struct string take_word(struct string *line)
{
    size_t size = 0;
    while (size < line->size && !is_blank(line->data[size]))
        size++;
    struct string word = take(line, size);
    *line = trimmed(*line);
    return word;
}

static bool take_hex(struct string *line, uint64_t *value)
{
    if (line->size > 2 && line->data[0] == '0' && (line->data[1] | 0x20) == 'x')
        take(line, 2);
    /* Each digit's value plus one. A branch on whether it is a letter could not be predicted. */
    static const uint8_t digits[256] = {['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
                                        12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16};
    uint64_t sum = 0;
    size_t size = 0;
    for (unsigned digit; size < line->size && (digit = digits[(uint8_t)line->data[size]]); size++)
        sum = sum << 4 | (digit - 1);
    *value = sum;
    take(line, size);
    return size && size <= 16 && !take_word(line).size;
}

void symbols_add_jit_map(struct symbols *symbols, struct string text)
{
    while (text.size) {
        struct string line = take_line(&text);
        uint64_t address, size;
        if (take_hex(&line, &address) && take_hex(&line, &size) && size)
            symbols_add(symbols, line, address, size, 0, STRENGTH_GLOBAL);
    }
}

bool kallsyms_next(struct string *text, struct kallsyms_line *line)
{
    while (text->size) {
        struct string rest = take_line(text);
        if (!take_hex(&rest, &line->address))
            continue;
        struct string type = take_word(&rest);
        const char *bracket = rest.size ? memchr(rest.data, '[', rest.size) : NULL;
        line->name = trimmed(take(&rest, bracket ? (size_t)(bracket - rest.data) : rest.size));
        const char *end = bracket ? memchr(bracket, ']', rest.size) : NULL;
        line->module = end ? (struct string){bracket + 1, (size_t)(end - bracket - 1)} : rest;
        if (type.size == 1 && line->name.size) {
            line->type = type.data[0];
            return true;
        }
    }
    return false;
}

struct string kallsyms_module_lines(struct string text)
{
    const char *start = memchr(text.data, '[', text.size);
    while (start && start > text.data && start[-1] != '\n' && start[-1] != '\r')
        start--;
    take(&text, start ? (size_t)(start - text.data) : text.size);
    return text;
}

const char *symbol_text_fault(struct string text, const char *otherwise)
{
    return text.size && memchr(text.data, 0, min_u64(text.size, 4))
               ? "it is UTF-16 or not text; save it as UTF-8"
               : otherwise;
}
