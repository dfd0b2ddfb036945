#include "core/api/open.h"

#include "base/os.h"
#include "core/model/advice.h"
#include "core/model/backend.h"
#include "core/model/error.h"
#include "core/model/settings.h"
#include "core/perf/container.h"
#include "core/perf/filters.h"
#include "core/stream/collect.h"
#include "core/stream/join.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

static void keep_options(struct recording *recording, const struct td_open_options *given)
{
    struct td_open_options *options = &recording->options;
    if (!copy_sized(options, sizeof *options, given)) {
        recording_fail(recording, TD_BAD_CALL,
                       "the options' size is unset, or they are newer than the library");
        return;
    }
    options->size = sizeof *options; /* the file index checks it, and `given` may be NULL */
    struct arena *arena = &recording->arena;
    options->settings = arena_strings(arena, options->settings);
    options->symdirs = arena_strings(arena, options->symdirs);
    options->images = arena_strings(arena, options->images);
    options->wording = arena_strings(arena, options->wording);
    options->raw_format = arena_string(arena, options->raw_format);
    options->symfs = arena_string(arena, options->symfs);
    options->buildid_dir = arena_string(arena, options->buildid_dir);
    options->vmlinux = arena_string(arena, options->vmlinux);
    options->kallsyms = arena_string(arena, options->kallsyms);
    recording_allocated(recording, !arena->exhausted);
}

static const char *guess_contents(const uint8_t *start, size_t size)
{
    static const struct {
        const char *magic, *name;
    } known[] = {
        {"\x1f\x8b", " (gzip)"},
        {"\x28\xb5\x2f\xfd", " (zstd)"},
        {"\xfd\x37\x7a\x58\x5a", " (xz)"},
        {"BZh", " (bzip2)"},
        {"PK\x03\x04", " (zip)"},
        {"\x7f\x45LF", " (an ELF binary)"},
        {"PERFFILE", " (perf's first format, from before 2012)"},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (size >= strlen(known[i].magic) && memcmp(start, known[i].magic, strlen(known[i].magic)) == 0)
            return known[i].name;
    return "";
}

static void refuse_foreign_file(struct recording *recording, const uint8_t *start, size_t size)
{
    char hex[16 * 3 + 1] = "", text[16 + 1] = "";
    for (size_t i = 0; i < size; i++) {
        snprintf(hex + 3 * i, 4, " %02x", start[i]);
        text[i] = (char)(start[i] >= ' ' && start[i] <= '~' ? start[i] : '.');
    }
    const char *ways_out = "For bare trace set `raw_format` to its format; "
                           "for a compressed file, decompress it into `td_reader_open_fd`";
    if (size)
        recording_fail(recording, TD_BAD_INPUT, "not a perf.data: it starts with%s \"%s\"%s. %s", hex, text,
                       guess_contents(start, size), ways_out);
    else
        recording_fail(recording, TD_BAD_INPUT, "not a perf.data: the file is empty. %s", ways_out);
    recording->failure.offset = 0;
}

/* NULL unless just one format claims the input. */
static const struct backend *recognise_format(struct recording *recording, const struct input *input)
{
    size_t size = min_u64(input->size, KIB(256));
    uint8_t *bytes = calloc(1, size + STREAM_SLACK);
    if (recording_allocated(recording, bytes) && !input_read(input, 0, bytes, size))
        recording_fail(recording, TD_IO_FAILED, READ_FAILED);
    const struct backend *found = NULL;
    unsigned claims = 0;
    for (const struct backend *const *backend = backends; *backend && !recording->failure.status; backend++)
        if ((*backend)->recognises && (*backend)->recognises(bytes, size)) {
            found = *backend;
            claims++;
        }
    free(bytes);
    return claims == 1 ? found : NULL;
}

static void open_bare(struct recording *recording, const struct input *input, bool is_perf_data)
{
    recording->container = CONTAINER_BARE;
    bool is_named = recording->options.raw_format[0] != '\0';
    recording->backend =
        is_named ? backend_named(recording->options.raw_format) : recognise_format(recording, input);
    if (is_named && !recording->backend)
        recording_fail(recording, TD_BAD_CALL, "there is no trace format '%s'",
                       recording->options.raw_format);
    else if (is_perf_data)
        recording_fail(recording, TD_BAD_CALL, "this is a perf.data, not bare trace: leave out `raw_format`");
    else if (!input->size)
        recording_fail(recording, TD_BAD_INPUT, "the file is empty");
    else if (!recording->backend)
        recording_fail(recording, TD_BAD_CALL,
                       "its first bytes do not tell the trace's format: name it in `raw_format`");
    else
        collect_whole_input(recording, -1, "trace", input);
}

static void open_input(struct recording *recording, const struct input *input)
{
    uint8_t start[16] = {0};
    size_t size = min_u64(sizeof start, input->size);
    if (!input_read(input, 0, start, size))
        recording_fail(recording, TD_IO_FAILED, READ_FAILED);
    else if (recording->options.raw_format)
        open_bare(recording, input, perf_has_magic(start));
    else if (perf_has_magic(start))
        perf_open(recording);
    else
        refuse_foreign_file(recording, start, size);
}

/* Reads until it has `size` bytes or the pipe ends. */
static int64_t read_start(int pipe, uint8_t *start, size_t size)
{
    size_t done = 0;
    int64_t count = 1;
    while (done < size && os_await_input(pipe, -1) && (count = os_read(pipe, start + done, size - done)) > 0)
        done += (size_t)count;
    return count < 0 ? -1 : (int64_t)done;
}

static bool copy_rest(struct input *input, int pipe)
{
    const size_t step = KIB(256);
    void *block = malloc(step);
    int64_t count = block ? 1 : -1;
    while (count > 0 && os_await_input(pipe, -1) && (count = os_read(pipe, block, step)) > 0)
        if (!input_append(input, block, (size_t)count))
            count = -1;
    free(block);
    return count == 0;
}

/* Anything but a regular file is read as it arrives, or else copied to a temporary file. */
static bool read_pipe(struct recording *recording, struct input *input, int pipe)
{
    uint8_t start[PIPE_HEADER_SIZE] = {0};
    int64_t size = read_start(pipe, start, sizeof start);
    bool is_whole = size == sizeof start, is_bare = recording->options.raw_format;
    bool is_perf_data = is_whole && !is_bare && perf_has_magic(start);
    recording->perf.is_growing =
        recording->options.flags & TD_OPEN_LIVE && is_perf_data && perf_read_mode(&recording->perf, start);
    /* A device such as /dev/zero never ends. What cannot be a recording is refused from its start. */
    bool has_rest = is_whole && (is_bare || is_perf_data) && !recording->perf.is_growing;
    return size >= 0 && input_create(input, recording->perf.is_growing) &&
           input_append(input, start, (size_t)size) && (!has_rest || copy_rest(input, pipe));
}

/* Takes over `file`, but returns it if it is live input. Otherwise it returns -1. */
static int open_file(struct recording *recording, int file)
{
    bool is_pipe = file >= 0 && os_file_status(file).type != OS_REGULAR;
    struct input *input = file < 0 ? NULL : recording_add_input(recording, is_pipe ? -1 : file, NULL);
    if (!input || (is_pipe && !read_pipe(recording, input, file)))
        recording_fail(recording, TD_IO_FAILED, "cannot read it: %s", strerror(errno));
    else if (recording->perf.is_growing)
        return file;
    else
        open_input(recording, input);
    if (is_pipe)
        os_close(file);
    return -1;
}

static void open_directory(struct recording *recording, const char *path)
{
    recording->directory = arena_string(&recording->arena, path);
    if (!recording_allocated(recording, recording->directory))
        return;
    if (recording->options.raw_format) {
        recording_fail(recording, TD_BAD_CALL, "this is a directory, not bare trace: leave out `raw_format`");
        return;
    }
    const char *data = arena_format(&recording->arena, "%s/data", path);
    if (!recording_allocated(recording, data))
        return;
    if (os_path_status(data).type == OS_REGULAR) {
        open_file(recording, os_open_regular(data));
        return;
    }
    recording->container = CONTAINER_DIRECTORY;
    for (const struct backend *const *backend = backends; *backend; backend++) {
        recording->backend = *backend;
        if ((*backend)->open_directory && (*backend)->open_directory(recording))
            return;
    }
    recording_fail(recording, TD_BAD_INPUT,
                   "this directory has neither perf's `data` file nor a snapshot.ini");
}

static void open_source(struct recording *recording, const struct recording_origin *source, int *live_pipe)
{
    if (source->path && os_path_status(source->path).type == OS_DIRECTORY) {
        open_directory(recording, source->path);
    } else if (source->path || source->file >= 0) {
        *live_pipe = open_file(recording, source->path ? os_open(source->path) : os_duplicate(source->file));
    } else {
        struct input *input = recording_add_input(recording, -1, NULL);
        if (!recording_allocated(recording, input))
            return;
        input->memory = source->memory;
        input->size = source->size;
        open_input(recording, input);
    }
}

static void explain_unknown_format(struct recording *recording)
{
    const char *advice = "the level `raw` shows the bytes";
    if (recording->has_aux_info) {
        recording_note(recording, TD_CAUSE_NO_BACKEND, TD_NO_OFFSET, advice,
                       "AUXTRACE_INFO gives the unknown AUX type %" PRIu32, recording->aux_type);
        settings_show_words(recording, recording->aux_info);
    } else if (recording->arrivals.count) {
        recording_note(recording, TD_CAUSE_DAMAGED, TD_NO_OFFSET, advice,
                       "there is trace but no AUXTRACE_INFO record, so its format is unknown");
    }
}

static void read_trace_header(struct recording *recording)
{
    if (!recording->backend)
        recording->backend =
            recording->has_aux_info ? backend_of_type(recording->aux_type) : &unknown_backend;
    if (recording->backend->open)
        recording->backend->open(recording);
    else if (recording->backend == &unknown_backend)
        explain_unknown_format(recording);
    settings_check_overrides(recording, recording->backend->title);
}

bool recording_open(struct recording *recording, const struct recording_origin *source,
                    const struct td_open_options *options, int *live_pipe)
{
    const enum td_status *status = &recording->failure.status;
    keep_options(recording, options);
    if (*status == TD_OK)
        settings_read_overrides(recording);
    if (*status == TD_OK)
        open_source(recording, source, live_pipe);
    return recording->perf.is_growing ? *status == TD_OK : recording_prepare(recording);
}

bool recording_prepare(struct recording *recording)
{
    const enum td_status *status = &recording->failure.status;
    if (*status == TD_OK)
        read_trace_header(recording);
    if (*status == TD_OK)
        filters_find(recording);
    if (*status == TD_OK)
        streams_join(recording);
    if (*status == TD_OK)
        advice_prepare(recording);
    return *status == TD_OK;
}
