/* A line of text for a person, put together in steps. What does not fit is dropped. */
#ifndef BASE_LINE_H
#define BASE_LINE_H

#include "base/common.h"

/* Zero it to start. */
struct line {
    char text[2048];
    size_t size;
};

void line_append(struct line *line, const char *format, ...) PRINTF_LIKE(2);

/* What goes before the next entry of a list. */
static inline const char *line_comma(const struct line *line)
{
    return line->size ? ", " : "";
}

#endif
