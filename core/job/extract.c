#include "core/job/extract.h"

#include "core/job/job_private.h"

enum { COPY_SIZE = 256 * 1024 };

/* Returns the text, or NULL if there was no memory for it or the extraction has failed. */
static const char *check_allocated(struct extraction *extraction, const char *text)
{
    if (!text && !extraction->status)
        extraction->status = TD_NO_MEMORY;
    return extraction->status ? NULL : text;
}

bool extraction_takes_stream(const struct extraction *extraction, const struct stream *stream)
{
    return stream->info.bytes > extraction->selection->bytes.first &&
           selection_takes_stream(extraction->selection, extraction->recording, stream);
}

void extraction_begin(struct extraction *extraction, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *name = check_allocated(extraction, arena_vformat(&extraction->arena, format, arguments));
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
    const char *text = check_allocated(extraction, arena_vformat(&extraction->arena, format, arguments));
    va_end(arguments);
    if (text)
        extraction_write(extraction, text, strlen(text));
}

void extraction_refuse(struct extraction *extraction, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *refusal = check_allocated(extraction, arena_vformat(&extraction->arena, format, arguments));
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

static void add_trace_file(struct extraction *extraction, struct trace_file file, size_t number)
{
    const struct recording *recording = extraction->recording;
    struct arena *arena = &extraction->arena;
    const struct td_stream *info = &file.stream->info;
    const char *suffix = recording->backend == &unknown_backend ? "bin" : recording->backend->name;
    file.label = check_allocated(extraction,
                                 number > 1 ? arena_format(arena, "%s-%zu", info->name, number) : info->name);
    if (!file.label)
        return;
    /* Only in a directory can two streams have one name. */
    file.name = check_allocated(
        extraction, recording->container == CONTAINER_DIRECTORY
                        ? arena_format(arena, "%u-%s.%s", info->context.stream, file.label, suffix)
                        : arena_format(arena, "%s.%s", file.label, suffix));
    if (file.name && !ARRAY_PUSH(extraction->trace_files, file))
        extraction->status = TD_NO_MEMORY;
}

static uint64_t format_of_run(const struct stream *stream, const struct run *run)
{
    return bit_field(run->described ? run->aux_flags : stream->aux_flags, AUX_FORMAT_SHIFT, 8);
}

/* A bare file can show neither a gap nor a change of format, such as from CoreSight's frames to none. Records
 * that stand alone, as SPE's do, mind a gap only if it ends in the middle of one. */
static bool starts_trace_file(const struct recording *recording, const struct stream *stream,
                              const struct run *run)
{
    if (format_of_run(stream, run) != format_of_run(stream, run - 1))
        return true;
    bool cuts_record = run->starts_anywhere || run[-1].aux_flags & AUX_PARTIAL;
    return run[-1].ends_in_loss && (cuts_record || recording->backend->levels & TD_LEVEL_INSN);
}

static void list_trace_files(struct extraction *extraction, const struct stream *stream)
{
    uint64_t first = extraction->selection->bytes.first,
             end = selection_stream_end(extraction->selection, stream);
    const struct run *runs = stream->runs.items;
    size_t count = stream->runs.count, number = 0;
    for (size_t from = 0, to = 0; to < count && !extraction->status; from = to) {
        while (++to < count && !starts_trace_file(extraction->recording, stream, &runs[to]))
            ;
        /* Padding alone is worth no new file, and the rest of a cut frame would put later frames out of step.
         */
        while (from < to && runs[from].is_filler && (from || runs[from].starts_anywhere))
            from++;
        if (from == to)
            continue;
        struct trace_file file = {stream, runs + from, to - from, .begin = max_u64(runs[from].begin, first),
                                  .end = min_u64(runs[to - 1].end, end)};
        if (file.begin < file.end)
            add_trace_file(extraction, file, ++number);
    }
}

static void write_trace_file(struct extraction *extraction, struct stream_reader *reader,
                             const struct trace_file *file)
{
    extraction_begin(extraction, "%s", file->name);
    for (uint64_t at = file->begin; at < file->end && !extraction->status; at += COPY_SIZE) {
        size_t size = min_u64(COPY_SIZE, file->end - at);
        const uint8_t *bytes = stream_read(reader, file->stream, at, size);
        if (bytes)
            extraction_write(extraction, bytes, size);
        else
            extraction->status = TD_IO_FAILED;
    }
}

static void report_errors(struct extraction *extraction)
{
    const struct view view = {extraction->recording, .selection = extraction->selection};
    struct job *job = job_create(&view, extraction->sink->take_errors, extraction->sink->context);
    if (!job) {
        extraction->status = TD_NO_MEMORY;
        return;
    }
    ARRAY_EACH (note, view.recording->notes)
        emit_note(job, note);
    if (view.selection->refusal.message)
        emit_note(job, &view.selection->refusal);
    job_flush(job);
    extraction->status = job->core->failure.status;
    job_destroy(job);
}

enum td_status extraction_run(struct extraction *extraction)
{
    const struct recording *recording = extraction->recording;
    struct stream_reader reader = {.inputs = recording->inputs.items};
    if (extraction->sink->take_errors)
        report_errors(extraction);
    ARRAY_EACH (stream, recording->streams)
        if (extraction_takes_stream(extraction, stream))
            list_trace_files(extraction, stream);
    ARRAY_EACH (file, extraction->trace_files)
        write_trace_file(extraction, &reader, file);
    stream_reader_free(&reader);
    if (recording->backend->extract && !recording->trace.undecodable && !extraction->status)
        recording->backend->extract(extraction);
    free(extraction->trace_files.items);
    return extraction->status;
}
