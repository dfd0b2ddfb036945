#include "core/model/input.h"

#include "base/os.h"

#include <errno.h>
#include <stdlib.h>

static bool copy_to_temporary(struct input *input, int source)
{
    const size_t step = KIB(256);
    input->file = os_open_temporary();
    void *block = input->file < 0 ? NULL : malloc(step);
    int64_t count = block ? 1 : -1;
    while (count > 0) {
        count = os_read(source, block, step);
        if (count > 0 && !input_append(input, block, (size_t)count))
            count = -1;
        /* A device such as /dev/zero never ends. What cannot be a recording is refused from its start. */
        if (input->must_start_with && input->size >= 8 && input->size == (uint64_t)count &&
            !input->must_start_with(block))
            count = 0;
    }
    free(block);
    return count == 0;
}

bool input_adopt(struct input *input, int file)
{
    struct os_status status = os_file_status(file);
    if (status.type == OS_REGULAR) {
        input->file = file;
        input->start = min_u64(os_position(file), status.size);
        input->size = status.size - input->start;
        return true;
    }
    bool copied = copy_to_temporary(input, file);
    int reason = errno;
    os_close(file);
    errno = reason;
    return copied;
}

bool input_append(struct input *input, const void *data, size_t size)
{
    if (!os_write(input->file, data, size))
        return false;
    input->size += size;
    return true;
}

void input_close(struct input *input)
{
    if (input->file >= 0)
        os_close(input->file);
    input->file = -1;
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
