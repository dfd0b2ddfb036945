#include "base/utf8.h"

#include <stdio.h>

size_t utf8_character_at(const uint8_t *bytes, size_t left, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t size = bytes[0] < 0x80   ? 1
                  : bytes[0] < 0xc0 ? 0
                  : bytes[0] < 0xe0 ? 2
                  : bytes[0] < 0xf0 ? 3
                  : bytes[0] < 0xf8 ? 4
                                    : 0;
    if (!size || size > left)
        return 0;
    *code = size == 1 ? bytes[0] : bytes[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3fU);
    }
    return *code < least[size] || *code > 0x10ffff || (*code >= 0xd800 && *code < 0xe000) ? 0 : size;
}

char *put_valid_utf8(char *out, const char *text, size_t size)
{
    for (size_t at = 0, length; at < size; at += length ? length : 1) {
        uint32_t code;
        length = utf8_character_at((const uint8_t *)text + at, size - at, &code);
        out = length ? mempcpy(out, text + at, length) : out + snprintf(out, 5, "\\x%02x", (uint8_t)text[at]);
    }
    return out;
}
