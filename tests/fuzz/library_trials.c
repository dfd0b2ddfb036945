#include "cli/columns.h"
#include "column_rules.h"
#include "output_rules.h"
#include "rule.h"
#include "trial.h"

#include <errno.h>

enum { MAX_EXPORTED_ROWS = 50000 };

static bool succeeded(enum td_status status, const struct td_error *error)
{
    RULE(status == TD_OK || status == TD_STOPPED || status == TD_BAD_CALL || status == TD_BAD_INPUT, "%s",
         error->message);
    RULE(status == TD_OK || *error->message, "status %d", (int)status);
    return status == TD_OK;
}

/* Also drops the levels that the recording's format lacks. */
static struct td_reader *open_reader(struct trial *trial)
{
    const struct bundle *bundle = trial->bundle;
    struct td_error error;
    struct td_reader *reader =
        bundle->recording_size
            ? td_reader_open_memory(bundle->recording, bundle->recording_size, &trial->open, &error)
            : td_reader_open(bundle->directory, &trial->open, &error);
    RULE(succeeded(error.status, &error) == !!reader, "status %d", (int)error.status);
    struct td_format format = {0};
    if (reader)
        td_reader_format(reader, &format);
    trial->selection.levels &= format.levels | CONTAINER_LEVELS;
    trial->rules.reader = reader;
    return reader;
}

static struct td_reader *open_and_select(struct trial *trial)
{
    struct td_reader *reader = open_reader(trial);
    struct td_error error;
    if (!reader || succeeded(td_reader_select(reader, &trial->selection, &error), &error))
        return reader;
    td_reader_close(reader);
    return NULL;
}

struct dump {
    struct trial *trial;
    struct td_printer *printer;
};

static bool check_and_print(void *context, const struct td_batch *batch, struct td_output *output)
{
    struct dump *dump = context;
    bool wants_more = item_rules_check(&dump->trial->rules, batch);
    RULE(td_printer_print(dump->printer, batch->items, batch->count, output, td_output_refill), "no memory");
    return wants_more;
}

static bool keep_output(void *context, const char *data, size_t size)
{
    struct trial *trial = ((struct dump *)context)->trial;
    RULE(ARRAY_RESERVE(trial->output, trial->output.count + size + 1), "no memory");
    memcpy(trial->output.items + trial->output.count, data, size);
    trial->output.count += size;
    trial->output.items[trial->output.count] = '\0';
    return true;
}

void trial_dump(struct trial *trial)
{
    struct td_reader *reader = open_and_select(trial);
    if (!reader)
        return;
    struct print_style style = {.format = trial->format};
    struct td_format format;
    td_reader_format(reader, &format);
    if (style.format == FORMAT_CSV) {
        style.csv_levels = trial->selection.levels | TD_LEVEL_GAP | TD_LEVEL_ERROR;
        /* The columns of every level at once would outnumber any that a user can get. */
        style.columns = columns_of_levels(&trial->bundle->arena, format.name,
                                          style.csv_levels & ~(uint32_t)CONTAINER_LEVELS);
    }
    struct dump dump = {trial, printer_for_style(&style)};
    struct td_sink sink = {sizeof sink, &dump, .consume = check_and_print, .write = keep_output};
    struct td_error error;
    trial->is_cut_short = !succeeded(td_reader_run(reader, &sink, 1, &error), &error);
    while (trial->is_cut_short && trial->output.count && trial->output.items[trial->output.count - 1] != '\n')
        trial->output.count--;
    if (trial->output.count)
        output_rules_check(trial->output.items, trial->output.count, style.format);
    td_printer_free(dump.printer);
    td_reader_close(reader);
}

void trial_pull(struct trial *trial)
{
    struct td_reader *reader = open_and_select(trial);
    struct td_error error = {0};
    for (const struct td_batch *batch; reader && (batch = td_reader_next(reader, &error));)
        if (!item_rules_check(&trial->rules, batch))
            break;
    succeeded(error.status, &error);
    td_reader_close(reader);
}

/* Each array is checked after the next is made, and the last after the reader has closed: arrays outlive
 * both. */
void trial_export(struct trial *trial)
{
    struct td_reader *reader = open_reader(trial);
    struct td_export_options options = {.size = sizeof options, .columns = trial->columns};
    struct ArrowArrayStream stream;
    struct td_error error;
    if (!reader ||
        !succeeded(td_reader_export(reader, &trial->selection, &options, &stream, &error), &error)) {
        td_reader_close(reader);
        return;
    }
    struct ArrowSchema schema;
    RULE(stream.get_schema(&stream, &schema) == 0, "%s", stream.get_last_error(&stream));
    struct ArrowArray array = {0}, next;
    do {
        next.release = NULL;
        int fault = trial->rules.count < MAX_EXPORTED_ROWS ? stream.get_next(&stream, &next) : 0;
        RULE(!fault || (fault == EINVAL && *stream.get_last_error(&stream)), "errno %d", fault);
        if (!next.release) {
            stream.release(&stream);
            td_reader_close(reader);
        }
        if (array.release) {
            column_rules_check(&schema, &array);
            trial->rules.count += (uint64_t)array.length;
            array.release(&array);
        }
        array = next;
    } while (array.release);
    schema.release(&schema);
}

static bool check_file_name(void *context, const char *name)
{
    (void)context;
    RULE(*name && *name != '.' && !strchr(name, '/'), "%s", name);
    return true;
}

static bool keep_some_output(void *context, const char *data, size_t size)
{
    return keep_output(context, data, size) && ((struct dump *)context)->trial->output.count < MIB(4);
}

void trial_extract(struct trial *trial)
{
    struct td_reader *reader = open_and_select(trial);
    struct td_file_sink sink = {sizeof sink, &(struct dump){trial, NULL}, .begin = check_file_name,
                                .write = keep_some_output};
    struct td_error error;
    if (reader)
        succeeded(td_reader_extract(reader, &sink, &error), &error);
    td_reader_close(reader);
}
