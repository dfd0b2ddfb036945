#include "core/stream/stream.h"

/* Buffers smaller than this come through the window, with their neighbours in the file. */
enum { SMALL_READ = 2048, WINDOW_SIZE = 32 * 1024, WINDOW_BEHIND = 8 * 1024 };

bool stream_reader_holds(const struct stream_reader *reader, const struct stream *stream, uint64_t offset,
                         size_t size)
{
    uint64_t skip = offset - reader->offset;
    return reader->stream == stream && skip <= reader->size && size <= reader->size - skip;
}

static bool read_part(struct stream_reader *reader, const struct buffer *buffer, uint64_t skip, uint8_t *data,
                      size_t size)
{
    const struct input *input = &reader->inputs[buffer->input];
    uint64_t position = buffer->position + skip;
    if (buffer->size >= SMALL_READ)
        return input_read(input, position, data, size);
    /* Decoders look back to a sync point, so the window takes in what lies behind too. */
    struct input_window *window = &reader->window;
    if (window->input != input || position < window->offset ||
        position + size > window->offset + window->size)
        input_window_load(window, input, position - min_u64(position, WINDOW_BEHIND), 0, WINDOW_SIZE);
    const uint8_t *bytes = input_view(window, input, position, size, 0);
    if (bytes)
        memcpy(data, bytes, size);
    return bytes;
}

const uint8_t *stream_read(struct stream_reader *reader, const struct stream *stream, uint64_t offset,
                           size_t size)
{
    if (stream_reader_holds(reader, stream, offset, size))
        return reader->data.items + (offset - reader->offset);
    reader->stream = NULL;
    bool whole = offset <= stream->info.bytes && size <= stream->info.bytes - offset &&
                 ARRAY_RESERVE(reader->data, size + STREAM_SLACK);
    const struct buffer *buffer = whole && size ? stream_buffer_at(stream, offset) : NULL;
    for (size_t done = 0; whole && done < size; buffer++) {
        uint64_t skip = offset + done - buffer->offset;
        size_t part = min_u64(size - done, buffer->size - skip);
        whole = read_part(reader, buffer, skip, reader->data.items + done, part);
        done += part;
    }
    if (!whole) {
        reader->failed = true;
        return NULL;
    }
    memset(reader->data.items + size, 0, STREAM_SLACK);
    reader->stream = stream;
    reader->offset = offset;
    reader->size = size;
    return reader->data.items;
}

void stream_reader_free(struct stream_reader *reader)
{
    input_window_free(&reader->window);
    free(reader->data.items);
}
