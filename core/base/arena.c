#include "base/arena.h"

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

void *arena_alloc(struct arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    size = (size + 7) & ~(size_t)7;
    if (!arena->next || size > arena->left) {
        size_t block_size = max_u64(size, BLOCK_SIZE);
        struct arena_block *block = malloc(sizeof *block + block_size);
        if (!block)
            return NULL;
        block->older = arena->blocks;
        block->size = block_size;
        *arena = (struct arena){block, block->data + size, block_size - size};
        return memset(block + 1, 0, size);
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

char *arena_vformat(struct arena *arena, const char *format, va_list arguments)
{
    char first_try[256];
    va_list again;
    va_copy(again, arguments);
    int size = vsnprintf(first_try, sizeof first_try, format, arguments);
    char *text = size < 0 ? NULL : arena_alloc(arena, (size_t)size + 1);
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
    *arena = (struct arena){newest, newest->data, newest->size};
}

void arena_free(struct arena *arena)
{
    for (struct arena_block *block = arena->blocks, *older; block; block = older) {
        older = block->older;
        free(block);
    }
    *arena = (struct arena){0};
}
