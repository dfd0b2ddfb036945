/* Bytes with random access: a file, the caller's memory, or a temporary file or spool that holds what came
 * through a pipe or out of a decompressor. Files are read, never mapped, so one that shrinks is only an
 * error. */
#ifndef CORE_MODEL_INPUT_H
#define CORE_MODEL_INPUT_H

#include "base/common.h"

#define READ_FAILED "the input could not be read to its end: it shrank, or its device failed"

struct input {
    int file;         /* -1 for memory, and with a path */
    const char *path; /* of a file that is opened for each read, or NULL */
    const uint8_t *memory;
    struct spool *spool; /* for live input, or NULL */
    uint64_t start;      /* of the input within the file */
    uint64_t size;
    const char *name; /* within a directory; NULL for the main input */
};

/* Takes over a regular file. */
void input_adopt(struct input *input, int file);

/* Makes an empty input that can be appended to: a spool or a temporary file. */
bool input_create(struct input *input, bool is_spool);
bool input_append(struct input *input, const void *data, size_t size);
void input_close(struct input *input);

/* For a recording of more files than may be open at once. `path` must last as long as the input. */
void input_close_between_reads(struct input *input, const char *path);

/* False unless all of the bytes were there. */
bool input_read(const struct input *input, uint64_t offset, void *data, size_t size);

/* One thread's view of inputs, which turns many small reads into few calls. Zero it to start. */
struct input_window {
    const struct input *input;
    uint8_t *data;
    uint64_t offset;
    size_t size, capacity;
};

const uint8_t *input_window_load(struct input_window *window, const struct input *input, uint64_t offset,
                                 size_t size, size_t read_ahead);

/* `size` bytes, valid until the next call, or NULL. */
static inline const uint8_t *input_view(struct input_window *window, const struct input *input,
                                        uint64_t offset, size_t size, size_t read_ahead)
{
    uint64_t skip = offset - window->offset;
    if (LIKELY(window->input == input && skip <= window->size && size <= window->size - skip))
        return window->data + skip;
    return input_window_load(window, input, offset, size, read_ahead);
}

void input_window_free(struct input_window *window);

#endif
