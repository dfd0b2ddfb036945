#include "caches.h"

#include "sink.h"

#include <stdlib.h>

enum { SET_COUNT = 1024 };

struct entry {
    uint64_t line; /* 0 if it is empty. */
    bool is_dirty;
};

struct fx_cache {
    const void *cpu;
    struct entry sets[SET_COUNT];
};

static struct fx_cache *cache_of(struct fx_caches *caches, const void *cpu)
{
    for (size_t i = 0; i < caches->count; i++)
        if (caches->list[i].cpu == cpu)
            return &caches->list[i];
    caches->list = fx_grow_by_one(caches->list, caches->count, sizeof *caches->list);
    caches->list[caches->count].cpu = cpu;
    return &caches->list[caches->count++];
}

/* A peer hands over only a line that it has changed. A write takes the line from every other cache. */
enum fx_supplier fx_caches_access(struct fx_caches *caches, const void *cpu, uint64_t address, bool writes)
{
    uint64_t line = address / FX_CACHE_LINE;
    struct entry *own = &cache_of(caches, cpu)->sets[line % SET_COUNT];
    enum fx_supplier supplier = own->line == line ? FX_FROM_OWN_CACHE : FX_FROM_MEMORY;
    for (size_t i = 0; i < caches->count; i++) {
        struct entry *peer = &caches->list[i].sets[line % SET_COUNT];
        if (peer == own || peer->line != line)
            continue;
        supplier = peer->is_dirty ? FX_FROM_PEER : supplier;
        *peer = (struct entry){writes ? 0 : line, false};
    }
    *own = (struct entry){line, writes || (own->line == line && own->is_dirty)};
    return supplier;
}

void fx_caches_free(struct fx_caches *caches)
{
    free(caches->list);
}
