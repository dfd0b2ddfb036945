#include "base/escape.h"

#include "base/digits.h"
#include "base/utf8.h"

/* The marks that reverse the direction of text can disguise a line as well as an escape sequence can. */
static bool is_control(uint32_t code)
{
    return code < ' ' || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static char *put_code(char *out, const char *lead, uint32_t code, unsigned digit_count)
{
    char digits[DIGITS_SLACK];
    put_hex(digits, code, digit_count);
    return mempcpy(mempcpy(out, lead, 2), digits, digit_count);
}

char *put_escaped(char *out, const struct td_text *text, enum output_format format)
{
    const uint8_t *bytes = (const uint8_t *)text->data;
    /* Disassembly and C++ names are plain but for their commas. */
    if (format == FORMAT_CSV && text->traits == TD_TEXT_PLAIN && !starts_like_formula(text)) {
        *out = '"';
        out = mempcpy(out + 1, bytes, text->size);
        *out = '"';
        return out + 1;
    }
    bool quoted = format == FORMAT_CSV && text->size &&
                  (memchr(bytes, ',', text->size) || memchr(bytes, '"', text->size));
    if (quoted)
        *out++ = '"';
    if (format == FORMAT_CSV && starts_like_formula(text))
        *out++ = '\'';
    for (size_t at = 0, size; at < text->size; at += size ? size : 1) {
        uint32_t code = 0;
        size = utf8_character_at(bytes + at, text->size - at, &code);
        if (size && !is_control(code)) {
            if (format == FORMAT_JSONL ? code == '"' || code == '\\' : quoted && code == '"')
                *out++ = format == FORMAT_JSONL ? '\\' : '"';
            out = mempcpy(out, bytes + at, size);
        } else if (format == FORMAT_JSONL) {
            out = put_code(out, "\\u", size ? code : 0xfffd, 4);
        } else {
            out = put_code(out, "\\x", bytes[at], 2);
            size = 1;
        }
    }
    if (quoted)
        *out++ = '"';
    return out;
}
