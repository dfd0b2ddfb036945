#include "base/os.h"
#include "cli/actions.h"
#include "cli/columns.h"
#include "cli/parse.h"
#include "cli/session.h"
#include "cli/values.h"
#include "profile/kinds.h"

static enum exit_status gather(const struct report *report, void *state, struct session *session)
{
    struct td_selection selection = session->options->selection;
    struct td_sink sink = {.size = sizeof sink};
    selection.levels = 0;
    if (!report->begin(state, session->reader, &selection, &sink) ||
        !session_select(session->reader, &selection))
        return EXIT_FAILED;
    enum exit_status status = session_run(session, &sink);
    if (status == EXIT_FAILED || !report->end || report->end(state, session->reader))
        return status;
    complain("out of memory");
    return EXIT_FAILED;
}

/* Debug information that is first read while printing can turn out to be damaged. */
static enum exit_status print(const struct report *report, void *state, const struct basis *basis,
                              struct console *console, const struct td_reader *reader)
{
    size_t told = 0;
    while (td_reader_warning(reader, told))
        told++;
    enum exit_status status = report->print(state, basis, console);
    for (; td_reader_warning(reader, told); told++) {
        complain("%s", td_reader_warning(reader, told));
        status = worse(status, EXIT_PARTIAL);
    }
    return status;
}

static enum exit_status run_report(const struct report *report, const struct options *options,
                                   struct console *console)
{
    void *state = report->create(options);
    if (!state)
        return EXIT_FAILED;
    if (report->give_console)
        report->give_console(state, console);
    bool has_only_rows = options->style.columns || options->style.format == FORMAT_CSV;
    bool errors_are_in_sight = report->problems && !has_only_rows && console_is_terminal(console);
    enum exit_status status = EXIT_WHOLE;
    struct basis basis = {0};
    struct td_reader *reader = NULL;
    for (const char *const *file = options->files; *file && status != EXIT_FAILED; file++) {
        td_reader_close(reader);
        reader = session_open(options, *file);
        struct session session = {
            options,
            console,
            reader,
            *file,
            .lists_errors = !errors_are_in_sight,
            .lists_gaps = options->baseline_count, /* the basis does not say which side has them */
            .basis = &basis,
            .kept = report->problems ? report->problems(state) : NULL,
        };
        status = worse(status, reader ? gather(report, state, &session) : EXIT_FAILED);
    }
    if (status != EXIT_FAILED)
        status = worse(status, print(report, state, &basis, console, reader));
    td_reader_close(reader);
    basis_free(&basis);
    report->destroy(state);
    return status;
}

static enum exit_status act(struct options *options, const struct report *report, struct console *console)
{
    if (report)
        return run_report(report, options, console);
    switch (options->action) {
    case ACTION_EXTRACT:
        return run_extract(options, console);
    case ACTION_LIST_FIELDS:
        return list_fields(options, console) ? EXIT_WHOLE : EXIT_FAILED;
    case ACTION_HELP:
        print_help(console);
        return EXIT_WHOLE;
    case ACTION_VERSION:
        print_version(console);
        return EXIT_WHOLE;
    default:
        return run_dump(options, console);
    }
}

/* Not a refusal: the binaries may be found elsewhere, or not be needed. */
static void point_out_missing_directory(const char *option, const char *path, bool may_be_file)
{
    enum os_type type = path ? os_path_status(path).type : OS_DIRECTORY;
    if (type != OS_DIRECTORY && !(type == OS_REGULAR && may_be_file))
        complain("%s %s is not a directory, so no binary is found there", option, path);
}

/* False after a complaint. */
static bool choose_columns(struct options *options, const struct report *report)
{
    if (report->columns)
        return columns_apply(options, report->columns(&options->arena, options));
    const struct td_kind *const first_alone[] = {report->kinds[0], NULL};
    const struct td_kind *const *printed =
        options->style.format == FORMAT_JSONL ? report->kinds : report->row_kinds;
    return columns_apply(options, columns_of_kinds(&options->arena, printed ? printed : first_alone));
}

/* NULL if the action is no report, or after a complaint. */
static const struct report *report_for(const struct options *options)
{
    switch (options->action) {
    case ACTION_CHECK:
        return &check_report;
    case ACTION_TOP:
        if (options_need_calls(options))
            return &top_calls_report;
        return options->top_key && strcmp(options->top_key, "sharing") == 0 ? &sharing_report : &top_report;
    case ACTION_PROFILE:
        return profile_report_for(options);
    case ACTION_ANNOTATE:
        return &annotate_report;
    case ACTION_TIMELINE:
        return &timeline_report;
    default:
        return NULL;
    }
}

static enum exit_status run(struct options *options)
{
    for (const char *const *symdir = options->open.symdirs; symdir && *symdir; symdir++)
        point_out_missing_directory("--symdir", *symdir, true);
    point_out_missing_directory("--symfs", options->open.symfs, false);
    point_out_missing_directory("--buildid-dir", options->open.buildid_dir, true);
    for (const char *const *folder = options->source_dirs; folder && *folder; folder++) {
        if (os_path_status(*folder).type != OS_DIRECTORY)
            complain("--source-dir %s is not a directory, so no source is found there", *folder);
    }
    const struct report *report = report_for(options);
    if (options->action == ACTION_PROFILE && !report)
        return EXIT_FAILED;
    if (options->baseline_count && report != &top_report) {
        complain("--baseline goes with --top, by symbol or any other fields");
        return EXIT_FAILED;
    }
    if (report == &sharing_report && options->files[1]) {
        complain("--top=sharing takes one file: an address in two recordings is not the same memory");
        return EXIT_FAILED;
    }
    if (report && report->kinds && options->style.columns && !choose_columns(options, report))
        return EXIT_FAILED;
    struct console *console = console_create(options, report != NULL);
    if (!console)
        return EXIT_FAILED;
    /* Without it, each file would get an index of its own. */
    options->open.file_index =
        options->files && options->files[1] ? td_file_index_create(&options->open) : NULL;
    enum exit_status status = act(options, report, console);
    td_file_index_free(options->open.file_index);
    return console_close(console, status != EXIT_FAILED) ? status : EXIT_FAILED;
}

int main(int argc, char **argv)
{
    os_ignore_write_signals();
    struct options options;
    enum exit_status status = options_parse(&options, argc, argv) ? run(&options) : EXIT_FAILED;
    arena_free(&options.arena);
    return (int)status;
}
