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
    if (text->size >= strlen(UTF8_MARK) && !memcmp(text->data, UTF8_MARK, strlen(UTF8_MARK)))
        take(text, strlen(UTF8_MARK));
    size_t size = 0;
    while (size < text->size && text->data[size] != '\n' && text->data[size] != '\r')
        size++;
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
    struct string word = take_word(line);
    size_t start = word.size > 2 && word.data[0] == '0' && (word.data[1] | 0x20) == 'x' ? 2 : 0;
    *value = 0;
    for (size_t i = start; i < word.size; i++) {
        unsigned digit = (unsigned)word.data[i] - '0', letter = ((unsigned)word.data[i] | 0x20) - 'a';
        if (digit > 9 && letter > 5)
            return false;
        *value = *value << 4 | (digit > 9 ? letter + 10 : digit);
    }
    return word.size && word.size - start <= 16;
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

const char *symbol_text_fault(struct string text, const char *otherwise)
{
    return text.size && memchr(text.data, 0, min_u64(text.size, 4))
               ? "it is UTF-16 or not text; save it as UTF-8"
               : otherwise;
}
