/* Messages on standard error. */
#ifndef FRONTENDS_COMPLAIN_H
#define FRONTENDS_COMPLAIN_H

#include "base/suggest.h"

/* One line, with control characters made harmless. */
void complain(const char *format, ...) PRINTF_LIKE(1);

/* The index of `word` among the choices. Otherwise -1, after a complaint that names the nearest. */
int choose(const char *what, const char *word, const char *const *choices, size_t count);

#endif
