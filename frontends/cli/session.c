#include "cli/session.h"

#include "absences.h"
#include "base/os.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_LISTED = 200, BAR_WIDTH = 40, STANDARD_ERROR = 2 };

struct td_reader *session_open(const struct options *options, const char *file)
{
    struct td_error error;
    bool is_standard_input = strcmp(file, "-") == 0;
    struct td_reader *reader = is_standard_input ? td_reader_open_fd(0, &options->open, &error)
                                                 : td_reader_open(file, &options->open, &error);
    if (!reader)
        complain("%s: %s", is_standard_input ? "standard input" : file, error.message);
    return reader;
}

bool session_select(struct td_reader *reader, const struct td_selection *selection)
{
    struct td_error error;
    if (td_reader_select(reader, selection, &error) == TD_OK)
        return true;
    struct td_format format;
    td_reader_format(reader, &format);
    bool wants_calls_of_samples = selection->levels & (TD_LEVEL_CALL | TD_LEVEL_BACKTRACE) & ~format.levels &&
                                  format.levels & TD_LEVEL_SAMPLE;
    complain("%s%s", error.message, wants_calls_of_samples ? " with --top" : "");
    return false;
}

/* A sink around the caller's, which watches what passes. */
struct watch {
    const struct td_sink *inner;
    struct console *console;
    struct problems problems, *kept;
    struct breaks breaks;
    struct assumed_flow assumed;
    bool finds_breaks, traces_flow, failed, saw_items;
    double next_drawing;
    bool drawn;
};

struct watch_worker {
    const struct td_sink *inner;
    void *inner_worker;
    bool finds_breaks, traces_flow, saw_items;
    struct problems problems;
    struct breaks breaks;
    struct assumed_flow assumed;
};

static void *worker_open(void *context)
{
    const struct watch *watch = context;
    const struct td_sink *inner = watch->inner;
    struct watch_worker *worker = calloc(1, sizeof *worker);
    if (!worker)
        return NULL;
    worker->inner = inner;
    worker->problems.scope = watch->kept ? watch->kept->scope : BY_FILE;
    worker->finds_breaks = watch->finds_breaks;
    worker->traces_flow = watch->traces_flow;
    worker->inner_worker = inner->worker_open ? inner->worker_open(inner->context) : inner->context;
    if (worker->inner_worker || !inner->worker_open)
        return worker;
    free(worker);
    return NULL;
}

static bool consume(void *state, const struct td_batch *batch, struct td_output *output)
{
    const uint32_t surroundings = TD_LEVEL_HEADER | TD_LEVEL_BUFFER | TD_LEVEL_GAP;
    struct watch_worker *worker = state;
    for (size_t i = 0; !worker->saw_items && i < batch->count; i++)
        worker->saw_items = !(batch->items[i].kind->level & surroundings);
    if (worker->traces_flow)
        assumed_add(&worker->assumed, batch);
    return problems_add(&worker->problems, batch) &&
           (!worker->finds_breaks || breaks_add(&worker->breaks, batch)) &&
           worker->inner->consume(worker->inner_worker, batch, output);
}

static void worker_close(void *context, void *state)
{
    struct watch *watch = context;
    struct watch_worker *worker = state;
    if (watch->inner->worker_close)
        watch->inner->worker_close(watch->inner->context, worker->inner_worker);
    assumed_merge(&watch->assumed, &worker->assumed);
    watch->saw_items |= worker->saw_items;
    watch->failed |= !problems_merge(&watch->problems, &worker->problems) ||
                     (watch->kept && !problems_merge(watch->kept, &worker->problems)) ||
                     !breaks_merge(&watch->breaks, &worker->breaks);
    problems_free(&worker->problems);
    breaks_free(&worker->breaks);
    free(worker);
}

static bool write_output(void *context, const char *data, size_t size)
{
    const struct watch *watch = context;
    const struct td_sink *inner = watch->inner;
    return inner->write ? inner->write(inner->context, data, size)
                        : console_write(watch->console, data, size);
}

static void draw_progress(void *context, uint64_t done, uint64_t total)
{
    struct watch *watch = context;
    double now = os_seconds();
    if (now < watch->next_drawing || !total)
        return;
    char bar[BAR_WIDTH + 1] = "";
    double share = (double)done / (double)total;
    memset(bar, '#', (size_t)(share * BAR_WIDTH));
    fprintf(stderr, "\r[%-*s] %3.0f%% of %.0f MB", BAR_WIDTH, bar, 100 * share, (double)total / 1e6);
    watch->next_drawing = now + 0.1;
    watch->drawn = true;
}

static void list_problem(const struct session *session, const struct problem *problem)
{
    bool in_stream = problem->context.known & TD_KNOWN_STREAM, several = session->options->files[1];
    struct problem_position place = problem_position(
        problem, in_stream ? td_reader_stream(session->reader, problem->context.stream)->name : NULL);
    complain("%s%s%s%s%s%s%s%s%s%s%s", several ? session->file : "", several ? ": " : "",
             problem->is_gap ? "gap: " : "", problem->is_gap ? problem->cause_name : problem->message,
             problem->detail ? ": " : "", problem->detail ? problem->detail : "", *place.text ? " (" : "",
             place.text, *place.text ? ")" : "", problem->advice ? "; " : "",
             problem->advice ? problem->advice : "");
}

/* Returns whether a missing binary leaves the output short, or a source of names could not be read. */
static bool list_absences(const struct session *session, const struct problems *problems)
{
    const struct options *options = session->options;
    bool needs_binaries =
        conditions_need_binaries(options->selection.where) ||
        (options->action == ACTION_TOP &&
         (!options->top_key || keys_need_binaries(options->top_key, options->baseline_count)));
    bool any = false;
    struct td_absence absence;
    for (size_t position = 0; absences_next(session->reader, problems, needs_binaries, &position, &absence);
         any = true)
        complain(ABSENCE_COMPLAINT, absence.message);
    size_t warnings = 0;
    for (const char *warning; (warning = td_reader_warning(session->reader, warnings)); warnings++)
        complain("%s", warning);
    return (any && needs_binaries) || warnings;
}

bool session_list_problems(const struct session *session, struct problems *problems)
{
    size_t errors = 0;
    problems_sort(problems);
    TABLE_EACH (const struct problem, problem, problems->table) {
        errors += !problem->is_gap;
        if (problem->is_gap ? session->lists_gaps : session->lists_errors && errors <= MAX_LISTED)
            list_problem(session, problem);
    }
    if (session->lists_errors && errors > MAX_LISTED)
        complain("and %zu more sorts of error; --check --format jsonl lists them all", errors - MAX_LISTED);
    return errors;
}

static enum exit_status list_shortfalls(const struct session *session, struct problems *problems,
                                        const struct assumed_flow *assumed)
{
    bool lacks_symbols = list_absences(session, problems);
    bool has_errors = session_list_problems(session, problems);
    uint64_t lost = td_reader_lost_records(session->reader);
    if (lost && !session->basis && session->options->selection.levels & TRACKED_LEVELS)
        complain(LOST_RECORDS_COMPLAINT, lost, plural(lost));
    struct line line = {.size = 0};
    assumed_describe(assumed, &line);
    if (line.size)
        complain("%s%sassumed: %s", session->options->files[1] ? session->file : "",
                 session->options->files[1] ? ": " : "", line.text);
    return has_errors || lacks_symbols || line.size ? EXIT_PARTIAL : EXIT_WHOLE;
}

static bool traces_flow(const struct session *session)
{
    struct td_format format;
    td_reader_format(session->reader, &format);
    return format.levels & TD_LEVEL_INSN &&
           (session->basis || session->options->selection.levels &
                                  (EXECUTION_LEVELS | TD_LEVEL_ELEMENT | TD_LEVEL_CALL | TD_LEVEL_BACKTRACE));
}

enum exit_status session_run(const struct session *session, const struct td_sink *inner)
{
    struct watch watch = {.inner = inner,
                          .console = session->console,
                          .kept = session->kept,
                          .finds_breaks = session->basis && !inner->write, /* calls do not show them */
                          .traces_flow = traces_flow(session),
                          .next_drawing = os_seconds() + 0.5};
    /* A pipe may lead to a pager on the same terminal, which a bar would spoil. */
    bool terminal_is_free = session->options->action != ACTION_DUMP || session->options->output ||
                            (!console_is_terminal(session->console) && !os_is_pipe(1));
    struct td_sink sink = {sizeof sink,
                           &watch,
                           worker_open,
                           consume,
                           worker_close,
                           write_output,
                           terminal_is_free && os_is_terminal(STANDARD_ERROR) ? draw_progress : NULL};
    struct td_error error;
    enum td_status result = td_reader_run(session->reader, &sink, session->options->threads, &error);
    if (watch.drawn)
        fprintf(stderr, "\r\033[K");
    if (result == TD_OK && session->basis)
        watch.failed |=
            !basis_add(session->basis, session->reader, &watch.problems,
                       breaks_finish(&watch.breaks, session->reader, &session->options->selection));

    if (session->basis)
        assumed_merge(&session->basis->assumed, &watch.assumed);

    enum exit_status status = EXIT_FAILED;
    if (console_stopped(session->console))
        status = EXIT_WHOLE; /* a closed pipe is a quiet end, and the console reports a failed write itself */
    else if (result == TD_STOPPED || watch.failed)
        complain("out of memory");
    else if (result != TD_OK)
        complain("%s: %s", session->file, error.message);
    else
        status = list_shortfalls(session, &watch.problems, &watch.assumed);
    if (result == TD_OK && !watch.saw_items && session->options->action == ACTION_DUMP)
        complain("%s; --check says what each stream holds",
                 session->options->selection.where ? "no item meets the conditions"
                                                   : "there is nothing at that level, or in that slice");
    problems_free(&watch.problems);
    breaks_free(&watch.breaks);
    return status;
}
