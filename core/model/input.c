#include "core/model/input.h"

#include "base/os.h"
#include "core/model/spool.h"

#include <stdlib.h>

void input_adopt(struct input *input, int file)
{
    uint64_t size = os_file_status(file).size;
    input->file = file;
    input->start = min_u64(os_position(file), size);
    input->size = size - input->start;
}

bool input_create(struct input *input, bool is_spool)
{
    return is_spool ? (input->spool = spool_create()) != NULL : (input->file = os_open_temporary()) >= 0;
}

bool input_append(struct input *input, const void *data, size_t size)
{
    if (!(input->spool ? spool_append(input->spool, data, size) : os_write(input->file, data, size)))
        return false;
    input->size += size;
    return true;
}

void input_close(struct input *input)
{
    if (input->file >= 0)
        os_close(input->file);
    input->file = -1;
    spool_free(input->spool);
    input->spool = NULL;
}

void input_close_between_reads(struct input *input, const char *path)
{
    input_close(input);
    input->path = path;
}

bool input_read(const struct input *input, uint64_t offset, void *data, size_t size)
{
    if (offset > input->size || size > input->size - offset)
        return false;
    if (input->path) {
        int file = os_open_regular(input->path);
        bool is_whole = file >= 0 && os_read_at(file, data, size, input->start + offset) == (int64_t)size;
        return file >= 0 && os_close(file) && is_whole;
    }
    if (input->spool)
        return spool_read(input->spool, offset, data, size);
    if (input->file >= 0)
        return os_read_at(input->file, data, size, input->start + offset) == (int64_t)size;
    if (size)
        memcpy(data, input->memory + offset, size);
    return true;
}

const uint8_t *input_window_load(struct input_window *window, const struct input *input, uint64_t offset,
                                 size_t size, size_t read_ahead)
{
    window->input = NULL;
    if (offset > input->size || size > input->size - offset)
        return NULL;
    size = min_u64(max_u64(size, read_ahead), input->size - offset);
    if (size >= window->capacity) {
        free(window->data);
        window->data = malloc(size + 1);
        window->capacity = window->data ? size + 1 : 0;
    }
    if (!window->data || !input_read(input, offset, window->data, size))
        return NULL;
    window->input = input;
    window->offset = offset;
    window->size = size;
    return window->data;
}

void input_window_free(struct input_window *window)
{
    free(window->data);
    *window = (struct input_window){0};
}
