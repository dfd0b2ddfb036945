/* The overview and the dumps: every item, printed by the worker that decoded it. */
#include "base/field_access.h"
#include "cli/actions.h"
#include "cli/columns.h"
#include "cli/session.h"

static void *open_printer(void *style)
{
    return printer_for_style(style);
}

static bool print_batch(void *printer, const struct td_batch *batch, struct td_output *output)
{
    return td_printer_print(printer, batch->items, batch->count, output, td_output_refill);
}

static void close_printer(void *style, void *printer)
{
    (void)style;
    td_printer_free(printer);
}

static bool choose_columns(struct options *options, const char *format, uint32_t levels)
{
    struct print_style *style = &options->style;
    for (const char *const *name = style->columns; name && *name; name++)
        options->selection.flags = flags_for_field(options->selection.flags, *name);
    if (style->columns)
        return columns_apply(options, columns_of_levels(&options->arena, format, levels | PROBLEM_LEVELS));
    if (style->format == FORMAT_CSV)
        style->columns = columns_of_levels(&options->arena, format, levels);
    return style->columns || style->format != FORMAT_CSV;
}

static enum exit_status dump(struct options *options, struct console *console, struct td_reader *reader)
{
    struct td_selection *selection = &options->selection;
    uint32_t levels = selection->levels ? selection->levels : TD_LEVEL_OVERVIEW;
    struct td_format format;
    td_reader_format(reader, &format);
    options->style.csv_levels = levels | columns_problem_levels(options->style.columns);
    selection->levels = levels | (levels == TD_LEVEL_PERF_RECORD ? 0 : TD_LEVEL_HEADER);
    if (options->style.format == FORMAT_TEXT && !options->verbose &&
        !(options->style.columns && levels & TD_LEVEL_OVERVIEW))
        selection->flags |= TD_SELECT_BRIEF;
    options->style.mixes_streams = selection->flags & TD_SELECT_TIME_ORDER;
    /* A backtrace is for reading at a glance, so its errors are only summed up. */
    if (levels == TD_LEVEL_BACKTRACE && options->style.format == FORMAT_TEXT)
        options->style.hidden_levels = TD_LEVEL_HEADER | PROBLEM_LEVELS;
    if (!choose_columns(options, selection->format ? selection->format : format.name, levels) ||
        !session_select(reader, selection))
        return EXIT_FAILED;
    bool is_csv = options->style.format == FORMAT_CSV;
    if (is_csv)
        console_print_row(console, options->style.columns);
    struct td_sink sink = {sizeof sink, &options->style, open_printer, print_batch,
                           .worker_close = close_printer};
    bool hides_gaps = options->style.hidden_levels || (is_csv && !(options->style.csv_levels & TD_LEVEL_GAP));
    struct session session = {
        options, console, reader, options->files[0], .lists_errors = true, .lists_gaps = hides_gaps};
    return session_run(&session, &sink);
}

enum exit_status run_dump(struct options *options, struct console *console)
{
    options->open.flags |= TD_OPEN_LIVE;
    struct td_reader *reader = session_open(options, options->files[0]);
    enum exit_status status = reader ? dump(options, console, reader) : EXIT_FAILED;
    td_reader_close(reader);
    return status;
}
