/* The public calls on a reader. */
#include "core/api/build_info.h"
#include "core/api/open.h"
#include "core/execution/disassembler.h"
#include "core/execution/guest_search.h"
#include "core/items/header.h"
#include "core/job/extract.h"
#include "core/job/selection_setup.h"
#include "core/live/live.h"
#include "core/model/backend.h"
#include "core/model/error.h"
#include "core/model/wording.h"
#include "core/places/places.h"
#include "core/scheduler/pull.h"
#include "core/scheduler/thread_probe.h"
#include "core/scheduler/threads.h"

struct td_reader {
    struct recording recording;
    struct header header;
    struct selection selection;
    struct machine *machine;           /* built for the first selection that needs it */
    struct guest_search *guest_search; /* likewise */
    struct view view;                  /* empty until a selection is made */
    struct pull *pull;
    struct live *live; /* for live input, of which `recording` is the portion in hand; else NULL */
};

static void free_recording(struct td_reader *reader)
{
    backend_close(&reader->recording);
    if (reader->live)
        live_free_portion(reader->live, &reader->recording, &reader->header);
    else
        recording_free(&reader->recording);
    header_free(&reader->header);
    reader->header = (struct header){0};
}

static enum td_status read_header(struct td_reader *reader, bool is_open, struct td_error *error)
{
    struct recording *recording = &reader->recording;
    if (is_open)
        recording_allocated(recording, header_init(&reader->header, recording));
    enum td_status status = error_copy(error, &recording->failure);
    if (status != TD_OK)
        reword_error(recording, error);
    return status;
}

/* Waits for more of live input, and opens what is there in place of the last portion. */
static enum td_status open_portion(struct td_reader *reader, struct td_error *error)
{
    bool is_open;
    do {
        free_recording(reader);
        live_read_portion(reader->live, &reader->recording);
        is_open = recording_prepare(&reader->recording);
    } while (is_open && live_defers_portion(reader->live, &reader->recording));
    return read_header(reader, is_open, error);
}

static struct td_reader *open_reader(struct recording_origin source, const struct td_open_options *options,
                                     struct td_error *error)
{
    struct td_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        error_set(error, TD_NO_MEMORY, OUT_OF_MEMORY);
        return NULL;
    }
    int pipe = -1;
    bool is_open = recording_open(&reader->recording, &source, options, &pipe);
    if (pipe >= 0)
        is_open =
            recording_allocated(&reader->recording, (reader->live = live_create(&reader->recording, pipe)));
    if ((reader->live ? open_portion(reader, error) : read_header(reader, is_open, error)) == TD_OK)
        return reader;
    td_reader_close(reader);
    return NULL;
}

struct td_reader *td_reader_open(const char *path, const struct td_open_options *options,
                                 struct td_error *error)
{
    return open_reader((struct recording_origin){.path = path ? path : "", .file = -1}, options, error);
}

struct td_reader *td_reader_open_fd(int fd, const struct td_open_options *options, struct td_error *error)
{
    if (fd >= 0)
        return open_reader((struct recording_origin){.file = fd}, options, error);
    error_set(error, TD_BAD_CALL, "the descriptor is negative");
    return NULL;
}

struct td_reader *td_reader_open_memory(const void *data, size_t size, const struct td_open_options *options,
                                        struct td_error *error)
{
    return open_reader((struct recording_origin){.file = -1, .memory = data, .size = size}, options, error);
}

static void forget_selection(struct td_reader *reader)
{
    pull_destroy(reader->pull);
    reader->pull = NULL;
    reader->view = (struct view){0};
    selection_free(&reader->selection);
}

void td_reader_close(struct td_reader *reader)
{
    if (!reader)
        return;
    forget_selection(reader);
    guest_search_free(reader->guest_search);
    if (reader->machine)
        machine_free(reader->machine);
    free_recording(reader);
    live_free(reader->live);
    free(reader);
}

bool td_reader_format_sized(const struct td_reader *reader, struct td_format *format, size_t size)
{
    describe_backend(reader->recording.backend, format, size);
    return reader->recording.backend != &unknown_backend;
}

const struct td_stream *td_reader_stream(const struct td_reader *reader, size_t index)
{
    return index < reader->recording.streams.count ? &reader->recording.streams.items[index].info : NULL;
}

const struct td_setting *td_reader_setting(const struct td_reader *reader, size_t index)
{
    const struct settings *settings = &reader->recording.settings;
    return index < settings->list.count ? &settings->list.items[index].shown : NULL;
}

const struct td_filter *td_reader_filter(const struct td_reader *reader, size_t index)
{
    return index < reader->recording.filters.count ? &reader->recording.filters.items[index] : NULL;
}

uint64_t td_reader_lost_records(const struct td_reader *reader)
{
    return reader->recording.perf.lost_records;
}

enum td_recorder td_reader_recorder(const struct td_reader *reader)
{
    return recording_recorder(&reader->recording);
}

const char *td_reader_gap_advice(const struct td_reader *reader, enum td_gap gap)
{
    return (unsigned)gap < TD_GAP_COUNT ? reader->recording.advice.for_gap[gap] : NULL;
}

const char *td_reader_lack_advice(const struct td_reader *reader, enum td_lack lack)
{
    return (unsigned)lack < TD_LACK_COUNT ? reader->recording.advice.for_lack[lack] : NULL;
}

bool td_reader_can_decode(const struct td_reader *reader, uint32_t levels, struct td_error *reason)
{
    const struct recording *recording = &reader->recording;
    char message[sizeof reason->message];
    if (recording->trace.undecodable || !recording->backend->can_decode ||
        recording->backend->can_decode(recording, levels_to_decode(levels), message, sizeof message))
        return true;
    error_set(reason, TD_BAD_CALL, "%s", message);
    reword_error(recording, reason);
    return false;
}

bool td_reader_next_absence_sized(const struct td_reader *reader, size_t *position,
                                  struct td_absence *absence, size_t size)
{
    struct td_absence ours;
    if (!reader->machine || !machine_next_absence(reader->machine, position, &ours))
        return false;
    fill_sized(absence, size, &ours, sizeof ours);
    return true;
}

const char *td_reader_warning(const struct td_reader *reader, size_t index)
{
    return reader->machine ? machine_warning(reader->machine, index) : NULL;
}

static enum td_status need_machine(struct td_reader *reader, struct td_error *error)
{
    struct td_error failure = {0};
    if (reader->machine)
        return TD_OK;
    reader->machine = machine_build(&reader->recording, &failure);
    if (reader->machine &&
        !(probe_threads(&reader->recording, reader->machine) &&
          (reader->guest_search = guest_search_create(&reader->recording, reader->machine)))) {
        machine_free(reader->machine);
        reader->machine = NULL;
        error_set(&failure, TD_NO_MEMORY, OUT_OF_MEMORY);
    }
    return reader->machine ? TD_OK : error_copy(error, &failure);
}

/* Makes the selection in hand again, for a new portion of live input. */
static enum td_status select_next_portion(struct td_reader *reader, struct td_error *error)
{
    pull_destroy(reader->pull);
    reader->pull = NULL;
    enum td_status status = open_portion(reader, error);
    struct selection earlier = reader->selection;
    reader->selection = (struct selection){0};
    if (status == TD_OK &&
        (status = selection_init(&reader->selection, &reader->recording, &earlier.asked, error)) != TD_OK)
        reword_error(&reader->recording, error);
    selection_free(&earlier);
    if (status != TD_OK)
        forget_selection(reader);
    return status;
}

static enum td_status refuse_second_reading(struct td_error *error)
{
    return error_set(error, TD_BAD_CALL, "live input can be read only once");
}

static bool has_begun(const struct td_reader *reader)
{
    return reader->live && live_has_begun(reader->live);
}

/* For a selection of live input that needs all of the recording, this waits until that has arrived. */
static enum td_status select_live(struct td_reader *reader, const struct td_selection *asked,
                                  struct td_error *error)
{
    struct selection *selection = &reader->selection;
    if (selection_init(selection, &reader->recording, asked, NULL) == TD_OK && live_can_give(selection))
        return TD_OK;
    /* Only an error that more input cannot change is given at once. */
    bool can_wait = selection->asked.size && !live_can_give(selection);
    selection_free(selection);
    enum td_status status = TD_OK;
    if (can_wait) {
        live_wait_for_end(reader->live);
        status = open_portion(reader, error);
    }
    return status == TD_OK ? selection_init(selection, &reader->recording, asked, error) : status;
}

enum td_status td_reader_select(struct td_reader *reader, const struct td_selection *asked,
                                struct td_error *error)
{
    forget_selection(reader);
    if (has_begun(reader))
        return refuse_second_reading(error);
    struct selection *selection = &reader->selection;
    enum td_status status = reader->recording.perf.is_growing
                                ? select_live(reader, asked, error)
                                : selection_init(selection, &reader->recording, asked, error);
    if (status == TD_OK && selection->levels & (TD_LEVEL_INSN | TD_LEVEL_BACKTRACE) &&
        !disassembler_load(error))
        status = TD_IO_FAILED;
    if (status == TD_OK && selection->attributes_packets)
        status = need_machine(reader, error);
    if (status == TD_OK)
        reader->view = (struct view){&reader->recording, selection, &reader->header,
                                     .machine = selection->attributes_packets ? reader->machine : NULL,
                                     .guest_search = reader->guest_search};
    else
        reword_error(&reader->recording, error);
    return status;
}

bool td_reader_selects(const struct td_reader *reader, const struct td_stream *stream)
{
    return selection_takes_stream(&reader->selection, &reader->recording,
                                  &reader->recording.streams.items[stream->context.stream]);
}

static bool has_selection(const struct td_reader *reader, struct td_error *error)
{
    if (!reader->view.selection)
        error_set(error, TD_BAD_CALL, "td_reader_select must succeed first");
    return reader->view.selection;
}

/* Live input that has ended before any of it was given out is read like a file. */
static bool comes_in_portions(const struct td_reader *reader)
{
    return reader->recording.perf.is_growing || has_begun(reader);
}

/* Sets the view to the next portion of live input. */
static enum td_status plan_portion(struct td_reader *reader, struct td_error *error)
{
    enum td_status status = TD_OK;
    if (has_begun(reader)) {
        live_finish_portion(reader->live, &reader->recording);
        status = select_next_portion(reader, error);
    }
    if (status != TD_OK)
        return status;
    reader->view.header = &reader->header;
    status = live_plan_portion(reader->live, &reader->recording, &reader->selection, &reader->view, error);
    if (status != TD_OK)
        forget_selection(reader);
    return status;
}

static const struct td_batch *pull_batch(struct td_reader *reader, struct td_error *error)
{
    if (!reader->pull)
        reader->pull = pull_create(&reader->view);
    if (reader->pull)
        return pull_next(reader->pull, error);
    error_set(error, TD_NO_MEMORY, OUT_OF_MEMORY);
    return NULL;
}

const struct td_batch *td_reader_next(struct td_reader *reader, struct td_error *error)
{
    if (!has_selection(reader, error))
        return NULL;
    if (!comes_in_portions(reader))
        return pull_batch(reader, error);
    struct td_error failure = {0};
    const struct td_batch *batch = NULL;
    bool has_portion = has_begun(reader) || plan_portion(reader, &failure) == TD_OK;
    while (has_portion && !(batch = pull_batch(reader, &failure)))
        has_portion =
            !failure.status && reader->recording.perf.is_growing && plan_portion(reader, &failure) == TD_OK;
    if (!batch)
        error_copy(error, &failure);
    return batch;
}

static enum td_status run_portions(struct td_reader *reader, struct td_sink *sink, unsigned threads,
                                   struct td_error *error)
{
    if (has_begun(reader))
        return refuse_second_reading(error);
    sink->progress = NULL;
    enum td_status status;
    do {
        status = plan_portion(reader, error);
        if (status == TD_OK)
            status = threads_execute(&reader->view, sink, threads, error);
    } while (status == TD_OK && reader->recording.perf.is_growing);
    reader->view = (struct view){0};
    return status;
}

enum td_status td_reader_run(struct td_reader *reader, const struct td_sink *given, unsigned threads,
                             struct td_error *error)
{
    struct td_sink sink;
    if (!copy_sized(&sink, sizeof sink, given) || !sink.consume)
        return error_set(error, TD_BAD_CALL, "a sink needs its size and a consume function");
    if (!has_selection(reader, error))
        return TD_BAD_CALL;
    return comes_in_portions(reader) ? run_portions(reader, &sink, threads, error)
                                     : threads_execute(&reader->view, &sink, threads, error);
}

static enum td_status decode_for_extraction(void *context, uint32_t levels, const struct td_sink *sink)
{
    const struct td_reader *reader = context;
    struct td_selection asked = reader->selection.asked;
    asked.levels = levels;
    asked.tail = asked.depth = 0;
    asked.under = NULL;
    asked.flags &= ~(uint32_t)TD_SELECT_TIME_ORDER;
    struct selection selection;
    enum td_status status = selection_init(&selection, &reader->recording, &asked, NULL);
    struct view view = reader->view;
    view.selection = &selection;
    view.machine = reader->machine;
    view.guest_search = reader->guest_search;
    if (status == TD_OK && selection.levels)
        status = threads_execute(&view, sink, 0, NULL);
    selection_free(&selection);
    return status;
}

enum td_status td_reader_extract(struct td_reader *reader, const struct td_file_sink *given,
                                 struct td_error *error)
{
    struct td_file_sink sink;
    if (!copy_sized(&sink, sizeof sink, given) || !sink.begin || !sink.write)
        return error_set(error, TD_BAD_CALL, "a file sink needs its size and both functions");
    if (reader->selection.where)
        return error_set(error, TD_BAD_CALL, "bytes are extracted as they are, so conditions cannot apply");
    if (has_begun(reader))
        return refuse_second_reading(error);
    enum td_status status = has_selection(reader, error) ? TD_OK : TD_BAD_CALL;
    if (status == TD_OK && reader->recording.perf.is_growing) {
        live_wait_for_end(reader->live);
        status = select_next_portion(reader, error);
    }
    if (status != TD_OK || (status = need_machine(reader, error)) != TD_OK)
        return status;
    struct extraction extraction = {.recording = &reader->recording,
                                    .selection = &reader->selection,
                                    .places = places_create(reader->machine, 0),
                                    .sink = &sink,
                                    .decode = decode_for_extraction,
                                    .reader = reader};
    status = extraction.places ? extraction_run(&extraction) : TD_NO_MEMORY;
    if (extraction.places)
        places_free(extraction.places);
    error_set(error, status, "%s",
              status == TD_NO_MEMORY   ? OUT_OF_MEMORY
              : status == TD_IO_FAILED ? READ_FAILED
              : status == TD_BAD_CALL  ? extraction.refusal
              : status                 ? "stopped by the caller"
                                       : "");
    reword_error(&reader->recording, error);
    arena_free(&extraction.arena);
    return status;
}
