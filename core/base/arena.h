/* Memory that is released all at once. A zeroed arena is empty. Calls return NULL when memory runs out. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/common.h"

#include <stdarg.h>

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
};

/* Zeroed, and aligned to 8 bytes. */
void *arena_alloc(struct arena *arena, size_t size);

/* The copy is followed by a NUL. */
char *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
char *arena_vformat(struct arena *arena, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

bool arena_is_empty(const struct arena *arena);
bool arena_holds(const struct arena *arena, const void *memory);

/* Releases everything, but keeps one block for reuse. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);

#endif
