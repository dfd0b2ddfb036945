/* The data caches of a replay's CPUs, kept coherent. Each is direct-mapped, and all share nothing but memory.
 */
#ifndef FIXTURE_CACHES_H
#define FIXTURE_CACHES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { FX_CACHE_LINE = 64 };

enum fx_supplier { FX_FROM_OWN_CACHE, FX_FROM_PEER, FX_FROM_MEMORY };

/* Zero it to start. */
struct fx_caches {
    struct fx_cache *list;
    size_t count;
};

/* Says where the line came from. `cpu` is any pointer that tells one CPU from the others. */
enum fx_supplier fx_caches_access(struct fx_caches *caches, const void *cpu, uint64_t address, bool writes);
void fx_caches_free(struct fx_caches *caches);

#endif
