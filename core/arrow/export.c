/* td_reader_export: pulls batches through the public calls, and gives them out as chunks of columns. */
#include "base/field_access.h"
#include "base/utf8.h"
#include "core/arrow/schema.h"
#include "core/arrow/transposer.h"
#include "core/model/error.h"

#include <errno.h>
#include <stdlib.h>

struct export
{
    struct td_reader *reader;
    struct td_export_options options;
    struct layout layout;
    struct transposer *transposer;
    const struct td_batch *batch;
    size_t next_item;
    bool has_ended;
    struct td_error ending; /* why it has */
    char message[VALID_UTF8_SIZE(sizeof(struct td_error))];
};

/* Returns the errno value that Arrow expects. */
static int fail(struct export *export, const struct td_error *error)
{
    *put_valid_utf8(export->message, error->message, strnlen(error->message, sizeof error->message)) = '\0';
    return error->status == TD_IO_FAILED   ? EIO
           : error->status == TD_NO_MEMORY ? ENOMEM
           : error->status == TD_STOPPED   ? ECANCELED
                                           : EINVAL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    struct export *export = stream->private_data;
    const struct td_error no_memory = {TD_NO_MEMORY, TD_NO_OFFSET, OUT_OF_MEMORY};
    return schema_export(&export->layout, schema) ? 0 : fail(export, &no_memory);
}

static void end_with(struct export *export, enum td_status status, const char *message)
{
    error_set(&export->ending, status, "%s", message);
    export->has_ended = true;
}

static void pull_batch(struct export *export)
{
    const struct td_export_options *options = &export->options;
    export->batch = td_reader_next(export->reader, &export->ending);
    export->next_item = 0;
    export->has_ended = !export->batch;
    if (!options->watch || export->ending.status != TD_OK)
        return;
    struct td_error reason;
    *reason.message = '\0';
    if (!options->watch(options->context, export->batch, &reason))
        end_with(export, TD_STOPPED, *reason.message ? reason.message : "stopped by the caller");
}

/* The rows that came before a failure to read are whole, so they go out ahead of it. */
static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array)
{
    struct export *export = stream->private_data;
    *array = (struct ArrowArray){0};
    while (!export->has_ended && !transposer_is_full(export->transposer))
        if (!export->batch || export->next_item == export->batch->count)
            pull_batch(export);
        else if (!transposer_add(export->transposer, export->batch, &export->next_item))
            end_with(export, TD_NO_MEMORY, OUT_OF_MEMORY);
    enum td_status status = export->ending.status;
    if (status != TD_STOPPED && status != TD_NO_MEMORY && transposer_row_count(export->transposer)) {
        if (transposer_export(export->transposer, array))
            return 0;
        end_with(export, TD_NO_MEMORY, OUT_OF_MEMORY);
    }
    return export->ending.status == TD_OK ? 0 : fail(export, &export->ending);
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    return ((struct export *)stream->private_data)->message;
}

static void export_free(struct export *export)
{
    transposer_free(export->transposer);
    arena_free(&export->layout.arena);
    free(export);
}

static void release_stream(struct ArrowArrayStream *stream)
{
    const struct td_export_options options = ((struct export *)stream->private_data)->options;
    export_free(stream->private_data);
    stream->release = NULL;
    if (options.release)
        options.release(options.context);
}

static enum td_status prepare(struct export *export, const struct td_selection *given,
                              const struct td_export_options *options, struct td_error *error)
{
    struct td_selection selection;
    if (!copy_sized(&export->options, sizeof export->options, options) ||
        !copy_sized(&selection, sizeof selection, given))
        return error_set(error, TD_BAD_CALL,
                         "the size of the selection or the options is unset, or newer than the library");
    if (selection.flags & TD_SELECT_SUMS && selection.levels != TD_LEVEL_SAMPLE)
        return error_set(error, TD_BAD_CALL,
                         "only the level 'sample' has a column for what a sum stands for");
    const char *const *columns = export->options.columns;
    selection.flags |= TD_SELECT_EMPTY_BATCHES; /* so that a watch gets its turn */
    selection.flags |= columns ? TD_SELECT_NO_INLINE_FRAMES : TD_SELECT_SAMPLE_VARIABLES;
    for (const char *const *name = columns; name && *name; name++)
        selection.flags = flags_for_field(selection.flags, *name);
    enum td_status status =
        layout_init(&export->layout, export->reader, &selection, columns, !export->options.watch, error);
    if (status == TD_OK)
        status = td_reader_select(export->reader, &selection, error);
    if (status == TD_OK && !(export->transposer = transposer_create(&export->layout)))
        return error_set(error, TD_NO_MEMORY, OUT_OF_MEMORY);
    return status;
}

enum td_status td_reader_export(struct td_reader *reader, const struct td_selection *selection,
                                const struct td_export_options *options, struct ArrowArrayStream *stream,
                                struct td_error *error)
{
    struct export *export = calloc(1, sizeof *export);
    if (!export)
        return error_set(error, TD_NO_MEMORY, OUT_OF_MEMORY);
    export->reader = reader;
    enum td_status status = prepare(export, selection, options, error);
    if (status == TD_OK)
        *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, export};
    else
        export_free(export);
    return status;
}
