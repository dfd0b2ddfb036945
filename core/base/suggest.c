#include "base/suggest.h"

#include <ctype.h>

enum { MAX_WORD = 40, MAX_LISTED = 16 };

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
    const char *nearest = NULL, *container = NULL, *completion = NULL;
    size_t best = strlen(word) / 3 + 2;
    for (size_t i = 0; i < count; i++) {
        size_t distance = edit_distance(word, choices[i]);
        if (distance < best) {
            best = distance;
            nearest = choices[i];
        }
        if (!container && strlen(word) > 2 && strcasestr(choices[i], word))
            container = choices[i];
        if (!completion && strlen(word) > 2 && strncmp(word, choices[i], 3) == 0)
            completion = choices[i];
    }
    return nearest && (best < 2 || !container) ? nearest : container ? container : completion;
}

void describe_unknown(struct line *line, const char *what, const char *word, const char *const *choices,
                      size_t count)
{
    const char *nearest = nearest_choice(word, choices, count);
    line_append(line, "unknown %s '%.200s'", what, word);
    if (nearest)
        line_append(line, " (did you mean '%s'?)", nearest);
    for (size_t i = 0; i < count && (count <= MAX_LISTED || !nearest); i++) {
        if (i == 2 * MAX_LISTED) {
            line_append(line, " and %zu more", count - i);
            break;
        }
        line_append(line, "%s%.*s", i ? ", " : "; one of: ", MAX_WORD, choices[i]);
    }
}
