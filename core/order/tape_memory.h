/* Memory for the items that a tape copies. They never move, so they can point into one another.
 *
 * Many megabytes pass through it, each written once and read once, so what counts is that the kernel need not
 * hand out fresh pages, and that the pages are large. A tape therefore takes chunks from a pool, which cuts
 * them from huge pages. Its first few chunks are smaller and its own, since there can be very many tapes that
 * have little on them. */
#ifndef ORDER_TAPE_MEMORY_H
#define ORDER_TAPE_MEMORY_H

#include "base/array.h"
#include "base/os.h"

/* Zero it, then set `mutex`. Any thread may use it. */
struct chunk_pool {
    os_mutex mutex;
    struct tape_chunk *spares;
    ARRAY(void *) slabs;
    char *uncut; /* the rest of the newest slab */
    size_t uncut_size;
};

/* Zero it to start. The caller takes what it needs from `next` on. */
struct tape_memory {
    char *next, *end;
    struct tape_chunk *chunks;
    size_t size; /* of all its chunks */
};

/* Starts a chunk that has room for `size` bytes. False when memory runs out. */
bool tape_memory_grow(struct tape_memory *memory, struct chunk_pool *pool, size_t size);

/* Leaves it empty. */
void tape_memory_free(struct tape_memory *memory, struct chunk_pool *pool);

void chunk_pool_free(struct chunk_pool *pool);

#endif
