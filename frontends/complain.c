#include "complain.h"

#include "format/escape.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

enum { MAX_MESSAGE = 8192, MAX_WORD = 40, MAX_LISTED = 16 };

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

static size_t edit_distance(const char *a, const char *b)
{
    size_t row[MAX_WORD + 1], width = strnlen(b, MAX_WORD);
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (size_t i = 0; a[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < width; j++) {
            size_t replaced = diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));
            /* Two letters swapped cost one, not two. */
            if (i && j && a[i] == b[j - 1] && a[i - 1] == b[j] && diagonal)
                replaced = diagonal;
            diagonal = row[j + 1];
            row[j + 1] = min_u64(replaced, min_u64(row[j], diagonal) + 1);
        }
    }
    return row[width];
}

const char *nearest_choice(const char *word, const char *const *choices, size_t count)
{
    const char *nearest = NULL, *completion = NULL;
    size_t best = strlen(word) / 3 + 2;
    for (size_t i = 0; i < count; i++) {
        size_t distance = edit_distance(word, choices[i]);
        if (distance < best) {
            best = distance;
            nearest = choices[i];
        }
        if (!completion && strlen(word) > 2 && strncmp(word, choices[i], 3) == 0)
            completion = choices[i];
    }
    return nearest ? nearest : completion;
}

int choose(const char *what, const char *word, const char *const *choices, size_t count)
{
    char list[MAX_LISTED * (MAX_WORD + 2) + 16] = "", *end = list;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(word, choices[i]) == 0)
            return (int)i;
        if (count <= MAX_LISTED)
            end += sprintf(end, "%s%.*s", i ? ", " : "; one of: ", MAX_WORD, choices[i]);
    }
    const char *nearest = nearest_choice(word, choices, count);
    if (nearest)
        complain("unknown %s '%s' (did you mean '%s'?)%s", what, word, nearest, list);
    else
        complain("unknown %s '%s'%s", what, word, list);
    return -1;
}
