#include "base/arena.h"

#include <tracedump/item.h>

#include <stdio.h>
#include <stdlib.h>

/* AddressSanitizer sees an overrun only if each allocation is a block of its own. */
#ifndef __has_feature
#define __has_feature(feature) 0 // NOLINT(bugprone-reserved-identifier)
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
enum { BLOCK_SIZE = 8 };
#else
enum { BLOCK_SIZE = 32 * 1024 };
#endif

struct arena_block {
    struct arena_block *older;
    size_t size;
    char data[];
};

static bool add_block(struct arena *arena, size_t size)
{
    struct arena_block *block = malloc(sizeof *block + size);
    if (!block)
        return false;
    *block = (struct arena_block){arena->blocks, size};
    arena->blocks = block;
    arena->next = block->data;
    arena->left = size;
    return true;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    bool is_absurd = size > SIZE_MAX / 2;
    size = (size + 7) & ~(size_t)7;
    if (is_absurd || ((!arena->next || size > arena->left) && !add_block(arena, max_u64(size, BLOCK_SIZE)))) {
        arena->exhausted = true;
        return NULL;
    }
    void *memory = arena->next;
    arena->next += size;
    arena->left -= size;
    return memset(memory, 0, size);
}

char *arena_copy(struct arena *arena, const void *data, size_t size)
{
    char *copy = arena_alloc(arena, size + 1);
    return copy && size ? memcpy(copy, data, size) : copy;
}

char *arena_string(struct arena *arena, const char *string)
{
    return string ? arena_copy(arena, string, strlen(string)) : NULL;
}

const char *const *arena_strings(struct arena *arena, const char *const *list)
{
    size_t count = 0;
    while (list && list[count])
        count++;
    const char **copy = list ? arena_alloc(arena, (count + 1) * sizeof *copy) : NULL;
    for (size_t i = 0; copy && i < count; i++)
        if (!(copy[i] = arena_string(arena, list[i])))
            return NULL;
    return copy;
}

const struct td_text *arena_text(struct arena *arena, const struct td_text *text)
{
    struct td_text *copy = text ? arena_alloc(arena, sizeof *copy + text->size + 1) : NULL;
    if (copy)
        *copy = (struct td_text){text->size ? memcpy(copy + 1, text->data, text->size) : "", text->size,
                                 text->traits};
    return copy;
}

char *arena_vformat(struct arena *arena, const char *format, va_list arguments)
{
    char first_try[256];
    va_list again;
    va_copy(again, arguments);
    int size = vsnprintf(first_try, sizeof first_try, format, arguments);
    char *text = arena_alloc(arena, size < 0 ? SIZE_MAX : (size_t)size + 1);
    if (text && (size_t)size < sizeof first_try)
        memcpy(text, first_try, (size_t)size);
    else if (text)
        vsnprintf(text, (size_t)size + 1, format, again);
    va_end(again);
    return text;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}

bool arena_is_empty(const struct arena *arena)
{
    return !arena->blocks || (!arena->blocks->older && arena->next == arena->blocks->data);
}

bool arena_holds(const struct arena *arena, const void *memory)
{
    const struct arena_block *block = arena->blocks;
    while (block && (uintptr_t)memory - (uintptr_t)block->data >= block->size)
        block = block->older;
    return block;
}

void arena_reset(struct arena *arena)
{
    struct arena_block *newest = arena->blocks;
    if (!newest)
        return;
    arena_free(&(struct arena){.blocks = newest->older});
    newest->older = NULL;
    *arena = (struct arena){newest, newest->data, newest->size, arena->exhausted};
}

void arena_free(struct arena *arena)
{
    for (struct arena_block *block = arena->blocks, *older; block; block = older) {
        older = block->older;
        free(block);
    }
    *arena = (struct arena){0};
}
