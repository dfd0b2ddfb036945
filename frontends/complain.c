#include "complain.h"

#include "base/escape.h"

#include <stdarg.h>
#include <stdio.h>

enum { MAX_MESSAGE = 8192 };

void complain(const char *format, ...)
{
    char message[MAX_MESSAGE], safe[ESCAPED_SIZE(MAX_MESSAGE)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    struct td_text text = td_text_make(message, strlen(message));
    *put_escaped(safe, &text, FORMAT_TEXT) = '\0';
    fprintf(stderr, "tracedump: %s\n", safe);
}

int choose(const char *what, const char *word, const char *const *choices, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(word, choices[i]) == 0)
            return (int)i;
    struct line line = {.size = 0};
    describe_unknown(&line, what, word, choices, count);
    complain("%s", line.text);
    return -1;
}
