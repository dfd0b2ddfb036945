#include "sink.h"

#include <stdlib.h>
#include <string.h>

enum { DRAIN_SIZE = 4 << 20 };

static void *reallocate(void *memory, size_t size)
{
    void *moved = realloc(memory, size ? size : 1);
    if (!moved)
        abort();
    return moved;
}

void *fx_resize(void *array, size_t old_count, size_t new_count, size_t element_size)
{
    uint8_t *resized = reallocate(array, new_count * element_size);
    memset(resized + old_count * element_size, 0, (new_count - old_count) * element_size);
    return resized;
}

void *fx_grow_by_one(void *array, size_t count, size_t element_size)
{
    bool full = (count & (count - 1)) == 0;
    return full ? fx_resize(array, count, count ? 2 * count : 1, element_size) : array;
}

char *fx_copy_text(const char *text, size_t length)
{
    return memcpy(fx_resize(NULL, 0, length + 1, 1), text, length);
}

void fx_put(struct fx_sink *sink, const void *data, size_t size)
{
    if (size == 0)
        return;
    if (size > sink->capacity - sink->size) {
        sink->capacity = 2 * (sink->size + size) + 128;
        sink->data = reallocate(sink->data, sink->capacity);
    }
    memcpy(sink->data + sink->size, data, size);
    sink->size += size;
    sink->total += size;
    if (sink->size >= DRAIN_SIZE)
        fx_sink_flush(sink);
}

void fx_put_integer(struct fx_sink *sink, uint64_t value, size_t width)
{
    uint8_t bytes[sizeof value] = {0};
    for (size_t i = 0; i < width; i++)
        bytes[sink->big_endian ? width - 1 - i : i] = (uint8_t)(value >> (8 * i));
    fx_put(sink, bytes, width);
}

void fx_put_fill(struct fx_sink *sink, uint8_t byte, uint64_t count)
{
    uint8_t block[4096];
    size_t block_size = fx_min(count, sizeof block);
    memset(block, byte, block_size);
    for (; count > block_size; count -= block_size)
        fx_put(sink, block, block_size);
    fx_put(sink, block, count);
}

void fx_put_varint(struct fx_sink *sink, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        fx_put8(sink, value | 0x80);
    fx_put8(sink, value);
}

void fx_put_string(struct fx_sink *sink, const char *text, size_t alignment)
{
    size_t length = strlen(text);
    fx_put(sink, text, length);
    fx_put_fill(sink, 0, fx_round_up(length + 1, alignment) - length);
}

uint64_t fx_put_file(struct fx_sink *sink, FILE *file, uint64_t limit)
{
    uint8_t block[32768];
    uint64_t copied = 0;
    for (size_t size; (size = fread(block, 1, fx_min(sizeof block, limit - copied), file));) {
        fx_put(sink, block, size);
        copied += size;
    }
    return copied;
}

void fx_sink_flush(struct fx_sink *sink)
{
    if (!sink->drain || sink->size == 0)
        return;
    sink->drain(sink->context, sink->data, sink->size);
    sink->size = 0;
}

void fx_sink_free(struct fx_sink *sink)
{
    free(sink->data);
    *sink = (struct fx_sink){.big_endian = sink->big_endian};
}
