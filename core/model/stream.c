#include "core/model/stream.h"

/* Small buffers are read through a cache of pages. A decoder looks at a stream's neighbouring buffers, which
 * lie apart in the file with those of every other CPU between them. */
enum { SMALL_BUFFER = 2048, PAGE_SIZE = 8192, PAGE_COUNT = 256 };

struct time_bounds stream_time_bounds(const struct stream *stream, uint64_t offset)
{
    size_t passed = ARRAY_RANK(stream->time_bounds, end, offset);
    if (passed < stream->time_bounds.count)
        return stream->time_bounds.items[passed];
    return (struct time_bounds){UINT64_MAX, passed ? stream->time_bounds.items[passed - 1].latest : 0,
                                NO_TIME};
}

uint64_t stream_cut_to_input(struct stream *stream, const struct input *inputs)
{
    struct buffer *last = ARRAY_LAST(stream->buffers);
    if (!last || last->position + last->size <= inputs[last->input].size)
        return 0;
    uint64_t absent = last->position + last->size - inputs[last->input].size;
    last->size -= absent;
    last->cut_short = !stream->is_growing;
    return absent;
}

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
    if (buffer->size >= SMALL_BUFFER)
        return input_read(input, position, data, size);
    if (!reader->pages && !(reader->pages = calloc(PAGE_COUNT, sizeof *reader->pages)))
        return false;
    for (size_t part; size; data += part, position += part, size -= part) {
        uint64_t start = position - position % PAGE_SIZE;
        part = min_u64(size, start + PAGE_SIZE - position);
        const uint8_t *page = input_view(&reader->pages[position / PAGE_SIZE % PAGE_COUNT], input, start,
                                         position - start + part, PAGE_SIZE);
        if (!page)
            return false;
        memcpy(data, page + (position - start), part);
    }
    return true;
}

const uint8_t *stream_read(struct stream_reader *reader, const struct stream *stream, uint64_t offset,
                           size_t size)
{
    if (stream_reader_holds(reader, stream, offset, size))
        return reader->data.items + (offset - reader->offset);
    reader->stream = NULL;
    bool whole = offset <= stream->info.bytes && size <= stream->info.bytes - offset &&
                 (!size || offset >= stream->buffers.items->offset) &&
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
    for (size_t i = 0; reader->pages && i < PAGE_COUNT; i++)
        input_window_free(&reader->pages[i]);
    free(reader->pages);
    free(reader->data.items);
}
