/* Memory that is released all at once. A zeroed arena is empty. Calls return NULL when memory runs out,
 * which the arena remembers, so that a caller can make many copies and check once. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/common.h"

#include <stdarg.h>

struct td_text;

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
    bool exhausted; /* a call has failed; only arena_free clears it */
};

/* Zeroed, and aligned to 8 bytes. */
void *arena_alloc(struct arena *arena, size_t size);

/* The copy is followed by a NUL. */
char *arena_copy(struct arena *arena, const void *data, size_t size);

/* These three give NULL for NULL. A list ends in NULL, and its strings are copied too. */
char *arena_string(struct arena *arena, const char *string);
const char *const *arena_strings(struct arena *arena, const char *const *list);
const struct td_text *arena_text(struct arena *arena, const struct td_text *text);

char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
char *arena_vformat(struct arena *arena, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

bool arena_is_empty(const struct arena *arena);
bool arena_holds(const struct arena *arena, const void *memory);

/* Releases everything, but keeps one block for reuse. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);

#endif
