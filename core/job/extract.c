#include "core/job/extract.h"

#include "core/model/backend.h"

enum { COPY_SIZE = 256 * 1024 };

static const char *made(struct extraction *extraction, const char *text)
{
    if (!text && !extraction->status)
        extraction->status = TD_NO_MEMORY;
    return extraction->status ? NULL : text;
}

const char *extraction_stream_file(struct extraction *extraction, const struct stream *stream)
{
    if (stream->info.bytes <= extraction->selection->bytes.first ||
        !selection_takes_stream(extraction->selection, extraction->recording, stream))
        return NULL;
    /* Only in a directory can two streams have one name. */
    const struct recording *recording = extraction->recording;
    const char *suffix = recording->backend == &unknown_backend ? "bin" : recording->backend->name;
    if (recording->container == CONTAINER_DIRECTORY)
        return made(extraction, arena_format(&extraction->arena, "%u-%s.%s", stream->info.context.stream,
                                             stream->info.name, suffix));
    return made(extraction, arena_format(&extraction->arena, "%s.%s", stream->info.name, suffix));
}

void extraction_begin(struct extraction *extraction, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *name = made(extraction, arena_vformat(&extraction->arena, format, arguments));
    va_end(arguments);
    if (name && !extraction->sink->begin(extraction->sink->context, name))
        extraction->status = TD_STOPPED;
}

void extraction_write(struct extraction *extraction, const void *data, size_t size)
{
    if (!extraction->status && !extraction->sink->write(extraction->sink->context, data, size))
        extraction->status = TD_STOPPED;
}

void extraction_print(struct extraction *extraction, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = made(extraction, arena_vformat(&extraction->arena, format, arguments));
    va_end(arguments);
    if (text)
        extraction_write(extraction, text, strlen(text));
}

void extraction_refuse(struct extraction *extraction, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *refusal = made(extraction, arena_vformat(&extraction->arena, format, arguments));
    va_end(arguments);
    if (refusal) {
        extraction->refusal = refusal;
        extraction->status = TD_BAD_CALL;
    }
}

void extraction_decode(struct extraction *extraction, uint32_t levels, const struct td_sink *sink)
{
    enum td_status status = extraction->status ? TD_OK : extraction->decode(extraction->reader, levels, sink);
    /* Only want of memory makes such a sink stop. */
    if (status != TD_OK && status != TD_BAD_CALL)
        extraction->status = status == TD_STOPPED ? TD_NO_MEMORY : status;
}

static void write_stream(struct extraction *extraction, struct stream_reader *reader,
                         const struct stream *stream)
{
    const char *name = extraction_stream_file(extraction, stream);
    if (!name)
        return;
    extraction_begin(extraction, "%s", name);
    uint64_t end = selection_stream_end(extraction->selection, stream);
    for (uint64_t at = extraction->selection->bytes.first; at < end && !extraction->status; at += COPY_SIZE) {
        size_t size = min_u64(COPY_SIZE, end - at);
        const uint8_t *bytes = stream_read(reader, stream, at, size);
        if (bytes)
            extraction_write(extraction, bytes, size);
        else
            extraction->status = TD_IO_FAILED;
    }
}

enum td_status extraction_run(struct extraction *extraction)
{
    const struct recording *recording = extraction->recording;
    struct stream_reader reader = {.inputs = recording->inputs.items};
    ARRAY_EACH (stream, recording->streams)
        write_stream(extraction, &reader, stream);
    stream_reader_free(&reader);
    if (recording->backend->extract && !recording->undecodable && !extraction->status)
        recording->backend->extract(extraction);
    return extraction->status;
}
