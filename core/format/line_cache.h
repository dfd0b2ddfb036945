/* The text of the fields of items that have an identity. Flow repeats itself, and copying that text costs a
 * fraction of spelling it again. */
#ifndef CORE_FORMAT_LINE_CACHE_H
#define CORE_FORMAT_LINE_CACHE_H

#include "core/format/program.h"

#include <stdlib.h>

enum { CACHED_LINES = 1 << 17, CACHED_TEXT_SIZE = 12 << 20, LONGEST_CACHED_LINE = 2048 };

struct cached_line {
    uint64_t identity;
    uint32_t start, size;
};

/* From calloc, so that only what is used takes memory. */
struct line_cache {
    size_t used;
    struct cached_line lines[CACHED_LINES];
    char text[CACHED_TEXT_SIZE + LITERAL_CHUNK];
};

/* Identities are given out in a row, so neighbours in the code are neighbours here. NULL if it is not kept.
 */
static ALWAYS_INLINE const struct cached_line *line_cache_find(const struct line_cache *cache,
                                                               uint64_t identity)
{
    const struct cached_line *line = &cache->lines[identity % CACHED_LINES];
    return LIKELY(line->identity == identity) ? line : NULL;
}

static inline void line_cache_add(struct line_cache *cache, uint64_t identity, const char *text, size_t size)
{
    if (size > LONGEST_CACHED_LINE)
        return;
    if (cache->used + size > CACHED_TEXT_SIZE) {
        memset(cache->lines, 0, sizeof cache->lines);
        cache->used = 0;
    }
    cache->lines[identity % CACHED_LINES] =
        (struct cached_line){identity, (uint32_t)cache->used, (uint32_t)size};
    memcpy(cache->text + cache->used, text, size);
    cache->used += size;
}

#endif
