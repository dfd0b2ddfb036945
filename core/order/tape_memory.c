#include "core/order/tape_memory.h"

enum { FIRST_CHUNK = 1024, POOLED_CHUNK = 32 * 1024, FIRST_SLAB = 256 * 1024, SLAB = 2 << 20 };

struct tape_chunk {
    struct tape_chunk *next;
    size_t size; /* with this header; it is the pool's if that is POOLED_CHUNK */
};

/* The lock is held. */
static void *cut_chunk(struct chunk_pool *pool)
{
    if (!pool->uncut_size) {
        size_t size = pool->slabs.count ? SLAB : FIRST_SLAB;
        void *slab = os_allocate_huge(size);
        if (!slab || !ARRAY_PUSH(pool->slabs, slab)) {
            free(slab);
            return NULL;
        }
        pool->uncut = slab;
        pool->uncut_size = size;
    }
    pool->uncut_size -= POOLED_CHUNK;
    return pool->uncut + pool->uncut_size;
}

static struct tape_chunk *take_chunk(struct chunk_pool *pool)
{
    os_lock(&pool->mutex);
    struct tape_chunk *chunk = pool->spares;
    if (chunk)
        pool->spares = chunk->next;
    else
        chunk = cut_chunk(pool);
    os_unlock(&pool->mutex);
    return chunk;
}

bool tape_memory_grow(struct tape_memory *memory, struct chunk_pool *pool, size_t size)
{
    size = max_u64(sizeof(struct tape_chunk) + size, min_u64(FIRST_CHUNK + 4 * memory->size, POOLED_CHUNK));
    struct tape_chunk *chunk = size == POOLED_CHUNK ? take_chunk(pool) : malloc(size);
    if (!chunk)
        return false;
    *chunk = (struct tape_chunk){memory->chunks, size};
    *memory = (struct tape_memory){(char *)(chunk + 1), (char *)chunk + size, chunk, memory->size + size};
    return true;
}

void tape_memory_free(struct tape_memory *memory, struct chunk_pool *pool)
{
    os_lock(&pool->mutex);
    for (struct tape_chunk *chunk; (chunk = memory->chunks);) {
        memory->chunks = chunk->next;
        if (chunk->size == POOLED_CHUNK) {
            chunk->next = pool->spares;
            pool->spares = chunk;
        } else {
            free(chunk);
        }
    }
    os_unlock(&pool->mutex);
    *memory = (struct tape_memory){0};
}

void chunk_pool_free(struct chunk_pool *pool)
{
    ARRAY_EACH (slab, pool->slabs)
        free(*slab);
    free(pool->slabs.items);
}
