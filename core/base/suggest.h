/* What to say of a word that is none of the choices. */
#ifndef BASE_SUGGEST_H
#define BASE_SUGGEST_H

#include "base/line.h"

/* The choice that `word` is most like, or NULL if none is near. */
const char *nearest_choice(const char *word, const char *const *choices, size_t count);

/* Appends "unknown WHAT 'WORD'", the nearest choice, and all of them if they are few. */
void describe_unknown(struct line *line, const char *what, const char *word, const char *const *choices,
                      size_t count);

#endif
