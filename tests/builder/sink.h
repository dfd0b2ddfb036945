/* A growing byte buffer that can hand its contents on, so that output of any size streams. */
#ifndef FIXTURE_SINK_H
#define FIXTURE_SINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define FX_COUNT(array) (sizeof(array) / sizeof((array)[0]))

struct fx_sink {
    uint8_t *data;
    size_t size; /* Held now. */
    size_t capacity;
    uint64_t total; /* Ever written. */
    bool big_endian;
    /* Takes the bytes as they pile up. Without it the sink keeps them all. */
    void (*drain)(void *context, const uint8_t *data, size_t size);
    void *context;
};

/* These abort when memory runs out: a test has no better answer. New elements are zero. */
void *fx_resize(void *array, size_t old_count, size_t new_count, size_t element_size);
void *fx_grow_by_one(void *array, size_t count, size_t element_size);
char *fx_copy_text(const char *text, size_t length);

void fx_put(struct fx_sink *sink, const void *data, size_t size);
void fx_put_integer(struct fx_sink *sink, uint64_t value, size_t width);
void fx_put_fill(struct fx_sink *sink, uint8_t byte, uint64_t count);
/* Seven bits a byte, lowest first; the top bit says that more follow. */
void fx_put_varint(struct fx_sink *sink, uint64_t value);
/* The text, a NUL, and zeros until the three make a multiple of `alignment`. */
void fx_put_string(struct fx_sink *sink, const char *text, size_t alignment);
/* Copies up to `limit` bytes, and returns how many there were. */
uint64_t fx_put_file(struct fx_sink *sink, FILE *file, uint64_t limit);
void fx_sink_flush(struct fx_sink *sink);
void fx_sink_free(struct fx_sink *sink);

static inline uint64_t fx_round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

static inline uint64_t fx_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline void fx_put8(struct fx_sink *sink, uint64_t value)
{
    fx_put_integer(sink, value, 1);
}

static inline void fx_put16(struct fx_sink *sink, uint64_t value)
{
    fx_put_integer(sink, value, 2);
}

static inline void fx_put32(struct fx_sink *sink, uint64_t value)
{
    fx_put_integer(sink, value, 4);
}

static inline void fx_put64(struct fx_sink *sink, uint64_t value)
{
    fx_put_integer(sink, value, 8);
}

#endif
