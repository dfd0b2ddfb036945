#include "core/model/spool.h"

#include "base/array.h"
#include "base/os.h"

enum { CHUNK_SIZE = 64 << 10, MEMORY_LIMIT = 256 << 20, LOW_MEMORY_LIMIT = 1 << 20 };

struct chunk {
    uint64_t offset;
    uint8_t *data;     /* NULL if it is in the file, */
    uint64_t position; /* at this place */
    bool is_kept;
};

struct spool {
    ARRAY(struct chunk) chunks; /* in order; all but the last are full, and that one is in memory */
    ARRAY(uint8_t *) spares;
    uint64_t size, allocated, limit;
    int file;
    uint64_t file_size;
};

struct spool *spool_create(void)
{
    struct spool *spool = malloc(sizeof *spool);
    if (spool)
        *spool = (struct spool){.limit = MEMORY_LIMIT, .file = -1};
    return spool;
}

static void close_file(struct spool *spool)
{
    if (spool->file >= 0)
        os_close(spool->file);
    spool->file = -1;
    spool->file_size = 0;
}

void spool_free(struct spool *spool)
{
    if (!spool)
        return;
    ARRAY_EACH (chunk, spool->chunks)
        free(chunk->data);
    ARRAY_EACH (spare, spool->spares)
        free(*spare);
    free(spool->chunks.items);
    free(spool->spares.items);
    close_file(spool);
    free(spool);
}

/* Returns the memory that the chunk had, or NULL. */
static uint8_t *move_to_file(struct spool *spool, struct chunk *chunk)
{
    uint8_t *data = chunk->data;
    if ((spool->file < 0 && (spool->file = os_open_temporary()) < 0) ||
        !os_write(spool->file, data, CHUNK_SIZE))
        return NULL;
    chunk->data = NULL;
    chunk->position = spool->file_size;
    spool->file_size += CHUNK_SIZE;
    return data;
}

static bool add_chunk(struct spool *spool)
{
    if (!ARRAY_RESERVE(spool->chunks, spool->chunks.count + 1))
        return false;
    uint8_t *data;
    if (spool->spares.count)
        data = spool->spares.items[--spool->spares.count];
    else if (spool->allocated >= spool->limit)
        data = move_to_file(spool, &spool->chunks.items[spool->chunks.count - 1]);
    else if ((data = malloc(CHUNK_SIZE)))
        spool->allocated += CHUNK_SIZE;
    if (data)
        spool->chunks.items[spool->chunks.count++] = (struct chunk){.offset = spool->size, .data = data};
    return data;
}

bool spool_append(struct spool *spool, const void *data, size_t size)
{
    for (size_t done = 0, part; done < size; done += part, spool->size += part) {
        size_t used = spool->size % CHUNK_SIZE;
        if (!used && !add_chunk(spool))
            return false;
        part = min_u64(size - done, CHUNK_SIZE - used);
        memcpy(spool->chunks.items[spool->chunks.count - 1].data + used, (const uint8_t *)data + done, part);
    }
    return true;
}

bool spool_read(const struct spool *spool, uint64_t offset, void *data, size_t size)
{
    size_t index = ARRAY_RANK(spool->chunks, offset, offset) - 1;
    for (size_t done = 0, part; done < size; done += part, index++) {
        const struct chunk *chunk = index < spool->chunks.count ? &spool->chunks.items[index] : NULL;
        uint64_t skip = chunk ? offset + done - chunk->offset : CHUNK_SIZE;
        if (!chunk || skip >= CHUNK_SIZE)
            return false;
        part = min_u64(size - done, CHUNK_SIZE - skip);
        uint8_t *target = (uint8_t *)data + done;
        if (chunk->data)
            memcpy(target, chunk->data + skip, part);
        else if (os_read_at(spool->file, target, part, chunk->position + skip) != (int64_t)part)
            return false;
    }
    return true;
}

void spool_keep(struct spool *spool, uint64_t begin, uint64_t end)
{
    for (size_t i = max_u64(ARRAY_RANK(spool->chunks, offset, begin), 1) - 1;
         i < spool->chunks.count && spool->chunks.items[i].offset < end; i++)
        spool->chunks.items[i].is_kept = true;
}

void spool_sweep(struct spool *spool)
{
    size_t kept = 0;
    bool needs_file = false;
    ARRAY_EACH (chunk, spool->chunks) {
        if (chunk->is_kept || chunk == ARRAY_LAST(spool->chunks)) {
            chunk->is_kept = false;
            needs_file |= !chunk->data;
            spool->chunks.items[kept++] = *chunk;
        } else if (chunk->data && !ARRAY_PUSH(spool->spares, chunk->data)) {
            free(chunk->data);
            spool->allocated -= CHUNK_SIZE;
        }
    }
    spool->chunks.count = kept;
    if (!needs_file)
        close_file(spool);
}

void spool_prefer_disk(struct spool *spool)
{
    spool->limit = LOW_MEMORY_LIMIT;
}
