/* Names from a file are data: this makes any bytes safe for a terminal, a JSON parser or a spreadsheet. */
#ifndef BASE_ESCAPE_H
#define BASE_ESCAPE_H

#include "base/style.h"

/* The most that escaping writes for `size` bytes. */
#define ESCAPED_SIZE(size) (6 * (size_t)(size) + 4)

/* JSON's quotes are the caller's to add; CSV's are added where needed. */
char *put_escaped(char *out, const struct td_text *text, enum output_format format);

static inline bool starts_like_formula(const struct td_text *text)
{
    return text->size &&
           (text->data[0] == '=' || text->data[0] == '+' || text->data[0] == '-' || text->data[0] == '@');
}

#endif
