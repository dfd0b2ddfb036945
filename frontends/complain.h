/* Messages on standard error. */
#ifndef FRONTENDS_COMPLAIN_H
#define FRONTENDS_COMPLAIN_H

#include "base/common.h"

/* One line, with control characters made harmless. */
void complain(const char *format, ...) PRINTF_LIKE(1);

/* The choice that `word` is most like, or NULL if none is near. */
const char *nearest_choice(const char *word, const char *const *choices, size_t count);

/* The index of `word` among the choices. Otherwise -1, after a complaint that names the nearest. */
int choose(const char *what, const char *word, const char *const *choices, size_t count);

#endif
