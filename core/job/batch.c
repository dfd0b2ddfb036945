/* A job's batch: filling it, filtering it and handing it on.
 *
 * Decoders emit items straight into the batch, whose values and contexts lie in arrays beside it. When it is
 * flushed, the items that the selection leaves out are dropped, the receiver gets the rest, and all of that
 * room is used again. */
#include "core/job/job_private.h"
#include "core/model/error.h"
#include "core/model/wording.h"
#include "core/places/places.h"

#include <inttypes.h>
#include <stdio.h>

struct job *job_create(const struct view *view, batch_receiver *receive, void *receiver)
{
    /* Most of a job is room for a batch, which need not be touched until it is used. */
    struct job *job = malloc(sizeof *job);
    if (!job)
        return NULL;
    memset(job, 0, offsetof(struct job, items));
    job->recording = view->recording;
    job->selection = view->selection;
    job->levels = levels_to_decode(view->selection->levels);
    job->scopes = view->scopes;
    job->open_size = UINT64_MAX;
    job->next_value = job->values;
    job->trace.inputs = view->recording->inputs.items;
    job_update_context(job);
    job->core = calloc(1, sizeof *job->core);
    if (view->machine)
        job->places = places_create(view->machine, view->selection->asked.flags);
    if (!job->core || (view->machine && !job->places)) {
        job_destroy(job);
        return NULL;
    }
    *job->core = (struct job_private){
        .view = view, .receive = receive, .receiver = receiver, .raw.inputs = job->trace.inputs};
    return job;
}

void job_finish(struct job *job)
{
    if (job->backend_decoder && job->recording->backend->finish)
        job->recording->backend->finish(job);
    job_flush(job);
}

void job_destroy(struct job *job)
{
    if (!job)
        return;
    if (job->backend_decoder)
        job->recording->backend->free_decoder(job->backend_decoder);
    if (job->places)
        places_free(job->places);
    if (job->core) {
        stream_reader_free(&job->core->raw);
        where_state_free(&job->core->where_state);
    }
    stream_reader_free(&job->trace);
    input_window_free(&job->records);
    arena_free(&job->scratch);
    free(job->core);
    free(job);
}

static void apply_slices(struct job *job)
{
    size_t kept = 0;
    job->problem_count = 0;
    for (size_t i = 0; i < job->count; i++)
        if (selection_takes_item(job->selection, &job->items[i])) {
            job->problem_count += (job->items[i].kind->level & (TD_LEVEL_GAP | TD_LEVEL_ERROR)) != 0;
            job->items[kept++] = job->items[i];
        }
    job->count = kept;
}

bool job_takes_record(struct job *job, const struct td_item *record)
{
    return tests_pass(job->selection->where->of_record, &job->core->where_state, record);
}

bool job_takes_context(struct job *job, const struct td_context *context)
{
    return tests_pass(job->selection->where->of_context, &job->core->where_state,
                      &(struct td_item){.context = context});
}

void job_flush(struct job *job)
{
    struct job_private *core = job->core;
    if (job->selection->filters_items)
        apply_slices(job);
    if (job->selection->where)
        job->count = where_apply(job->selection->where, &core->where_state, job->items, job->count);
    if ((job->places && machine_is_exhausted(core->view->machine)) || core->where_state.is_exhausted)
        job_fail(job, TD_NO_MEMORY, OUT_OF_MEMORY);
    struct td_batch batch = {job->items, job->count, job->problem_count, core->sequence};
    if (batch.count && !job->stopped && !core->receive(core->receiver, &batch))
        job_fail(job, TD_STOPPED, "stopped by the caller");
    job->count = job->problem_count = 0;
    job->next_value = job->values;
    job->contexts[0] = *job->published;
    job->published = job->contexts;
    arena_reset(&job->scratch);
}

void job_give_up_graph(struct job *job, struct arena *memory)
{
    job_flush(job);
    if (job->core->keep_graph)
        job->core->keep_graph(job->core->receiver, memory);
}

struct destination job_redirect(struct job *job, struct destination destination)
{
    job_flush(job);
    struct destination before = {job->core->receive, job->core->receiver};
    job->core->receive = destination.receive;
    job->core->receiver = destination.receiver;
    return before;
}

void job_fail(struct job *job, enum td_status status, const char *message)
{
    if (!job->stopped)
        error_set(&job->core->failure, status, "%s", message);
    job->stopped = true;
}

const uint8_t *job_read(struct job *job, uint64_t offset, size_t size)
{
    const struct stream *stream = job->core->piece->stream;
    if (!stream_reader_holds(&job->trace, stream, offset, size))
        job_flush(job);
    const uint8_t *bytes = stream_read(&job->trace, stream, offset, size);
    if (!bytes)
        job_fail(job, TD_IO_FAILED, READ_FAILED);
    return bytes;
}

void *job_allocate(struct job *job, size_t size)
{
    void *memory = arena_alloc(&job->scratch, size);
    if (!memory)
        job_fail(job, TD_NO_MEMORY, OUT_OF_MEMORY);
    return memory;
}

const uint8_t *job_copy_bytes(struct job *job, const void *data, size_t size)
{
    void *copy = job_allocate(job, size + TD_BYTES_SLACK);
    return copy && size ? memcpy(copy, data, size) : copy;
}

const struct td_text *job_copy_text(struct job *job, const void *data, size_t size)
{
    struct td_text given = td_text_make(data, size);
    const struct td_text *text = arena_text(&job->scratch, &given);
    if (!text)
        job_fail(job, TD_NO_MEMORY, OUT_OF_MEMORY);
    return text;
}

const struct td_text *job_format_text(struct job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *formatted = arena_vformat(&job->scratch, format, arguments);
    va_end(arguments);
    if (!formatted)
        job_fail(job, TD_NO_MEMORY, OUT_OF_MEMORY);
    return formatted ? job_copy_text(job, formatted, strlen(formatted)) : NULL;
}

static struct td_item *emit_problem(struct job *job, const struct td_kind *kind, uint64_t offset)
{
    struct td_item *item = emit(job, kind, offset);
    job->problems_so_far++;
    job->problem_count += item != &job->core->dropped;
    return item;
}

struct td_item *emit_error(struct job *job, uint64_t offset, enum td_cause cause, const char *message,
                           const char *advice)
{
    struct td_item *item = emit_problem(job, &error_kind, offset);
    item_set(item, TD_ERROR_CAUSE, cause);
    struct line room;
    /* The other messages give no advice, and can hold names from the file, which must stay as they are. */
    message = cause == TD_CAUSE_NO_SETTING ? reword(job->recording, message, &room) : message;
    item_set_text(item, TD_ERROR_MESSAGE, job_copy_text(job, message, strlen(message)));
    advice = reword(job->recording, advice, &room);
    if (advice)
        item_set_text(item, TD_ERROR_ADVICE, job_copy_text(job, advice, strlen(advice)));
    return item;
}

void emit_gap(struct job *job, uint64_t offset, enum td_gap cause, uint64_t size)
{
    struct td_item *item = emit_problem(job, &gap_kind, offset);
    item_set(item, TD_GAP_CAUSE, cause);
    if (size)
        item_set(item, TD_GAP_SIZE, size);
}

void emit_unsynced(struct job *job, uint64_t offset, uint64_t size)
{
    if (size < job->core->piece->stream->info.bytes) {
        emit_gap(job, offset, TD_GAP_UNSYNCED, size);
        return;
    }
    char message[64];
    snprintf(message, sizeof message, "%" PRIu64 " bytes, no sync point", size);
    emit_error(job, offset, TD_CAUSE_NO_SYNC, message, job->recording->advice.for_lack[TD_LACK_SYNC]);
}

void emit_note(struct job *job, const struct note *note)
{
    job->context = (struct td_context){0};
    job_update_context(job);
    struct td_item *item = emit_error(job, 0, note->cause, note->message, note->advice);
    if (note->file_offset != TD_NO_OFFSET)
        item_set(item, TD_ERROR_FILE_OFFSET, note->file_offset);
}
