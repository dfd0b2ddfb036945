#include "target.h"

#include "base/array.h"
#include "base/os.h"
#include "bundle.h"
#include "cli/columns.h"
#include "column_rules.h"
#include "item_rules.h"
#include "output_rules.h"
#include "rule.h"

#include <errno.h>

enum {
    CONTAINER_LEVELS = TD_LEVEL_OVERVIEW | TD_LEVEL_HEADER | TD_LEVEL_PERF_RECORD,
    FLOW_LEVELS = TD_LEVEL_BRANCH | TD_LEVEL_INSN | TD_LEVEL_RANGE | TD_LEVEL_SAMPLE,
    TRACE_LEVELS =
        TD_LEVEL_RAW | TD_LEVEL_PACKET | TD_LEVEL_RECORD | TD_LEVEL_ELEMENT | TD_LEVEL_EVENT | FLOW_LEVELS,
    ALL_LEVELS = CONTAINER_LEVELS | TRACE_LEVELS,
    STACK_LEVELS = TD_LEVEL_CALL | TD_LEVEL_BACKTRACE,
    FORMAT_COUNT = FORMAT_CSV + 1,
    MAX_SETTINGS = 16,
    MAX_EXPORTED_ROWS = 50000,
};

struct fuzz_target {
    const char *name;
    const char *bare_format; /* of a recording that is no perf.data */
    uint32_t levels;
};

static const struct fuzz_target targets[] = {
    {"container", NULL, ALL_LEVELS & ~FLOW_LEVELS},
    {"spe", "spe", TD_LEVEL_HEADER | TRACE_LEVELS},
    {"etm", "etm", TD_LEVEL_HEADER | TRACE_LEVELS},
    {"pt", "pt", TD_LEVEL_HEADER | TRACE_LEVELS},
    {"snapshot", NULL, ALL_LEVELS},
};

struct way;

struct trial {
    const struct way *way;
    struct bundle bundle;
    struct options options;
    struct td_reader *reader;
    struct item_rules rules;
    struct td_printer *printer;
    ARRAY(char) output;
};

struct way {
    void (*use)(struct trial *trial);
    struct td_selection selection;
    const struct report *report;
    const char *argument; /* of --top, --profile or --annotate */
    const char *binary;
};

static void check_status(enum td_status status, const struct td_error *error)
{
    RULE(status == TD_OK || status == TD_STOPPED || status == TD_BAD_CALL || status == TD_BAD_INPUT, "%s",
         error->message);
    RULE(status == TD_OK || *error->message, "status %d", (int)status);
}

static bool select_levels(struct trial *trial)
{
    struct td_error error;
    enum td_status status = td_reader_select(trial->reader, &trial->options.selection, &error);
    check_status(status, &error);
    return status == TD_OK;
}

static bool run_sink(struct trial *trial, const struct td_sink *sink)
{
    struct td_error error;
    enum td_status status = td_reader_run(trial->reader, sink, 1, &error);
    check_status(status, &error);
    return status == TD_OK;
}

static bool check_and_print(void *context, const struct td_batch *batch, struct td_output *output)
{
    struct trial *trial = context;
    bool wants_more = item_rules_check(&trial->rules, batch);
    RULE(td_printer_print(trial->printer, batch->items, batch->count, output, td_output_refill), "no memory");
    return wants_more;
}

static bool keep_output(void *context, const char *data, size_t size)
{
    struct trial *trial = context;
    RULE(ARRAY_RESERVE(trial->output, trial->output.count + size + 1), "no memory");
    memcpy(trial->output.items + trial->output.count, data, size);
    trial->output.count += size;
    trial->output.items[trial->output.count] = '\0';
    return true;
}

static void dump(struct trial *trial)
{
    struct print_style *style = &trial->options.style;
    struct td_format format;
    td_reader_format(trial->reader, &format);
    if (style->format == FORMAT_CSV) {
        style->csv_levels = trial->options.selection.levels | TD_LEVEL_GAP | TD_LEVEL_ERROR;
        /* The columns of every level at once would outnumber any that a user can get. */
        style->columns = columns_of_levels(&trial->options.arena, format.name,
                                           style->csv_levels & ~(uint32_t)CONTAINER_LEVELS);
    }
    trial->printer = printer_for_style(style);
    struct td_sink sink = {sizeof sink, trial, .consume = check_and_print, .write = keep_output};
    bool is_whole = select_levels(trial) && run_sink(trial, &sink);
    while (!is_whole && trial->output.count && trial->output.items[trial->output.count - 1] != '\n')
        trial->output.count--;
    if (trial->output.count)
        output_rules_check(trial->output.items, trial->output.count, style->format);
    td_printer_free(trial->printer);
}

static void pull(struct trial *trial)
{
    if (!select_levels(trial))
        return;
    struct td_error error = {0};
    const struct td_batch *batch;
    do
        batch = td_reader_next(trial->reader, &error);
    while (batch && item_rules_check(&trial->rules, batch));
    check_status(error.status, &error);
}

static void export_columns(struct trial *trial)
{
    struct ArrowArrayStream stream;
    struct td_error error;
    enum td_status status = td_reader_export(trial->reader, &trial->options.selection, NULL, &stream, &error);
    check_status(status, &error);
    if (status != TD_OK)
        return;
    struct ArrowSchema schema;
    RULE(stream.get_schema(&stream, &schema) == 0, "%s", stream.get_last_error(&stream));
    struct ArrowArray array;
    int fault = 0;
    for (int64_t rows = 0;
         rows < MAX_EXPORTED_ROWS && !(fault = stream.get_next(&stream, &array)) && array.release;) {
        column_rules_check(&schema, &array);
        rows += array.length;
        array.release(&array);
    }
    RULE(!fault || (fault == EINVAL && *stream.get_last_error(&stream)), "errno %d", fault);
    schema.release(&schema);
    stream.release(&stream);
}

static bool check_file_name(void *context, const char *name)
{
    (void)context;
    RULE(*name && *name != '.' && !strchr(name, '/'), "%s", name);
    return true;
}

static bool keep_some_output(void *context, const char *data, size_t size)
{
    return keep_output(context, data, size) && ((struct trial *)context)->output.count < MIB(4);
}

static void extract(struct trial *trial)
{
    struct td_file_sink sink = {sizeof sink, trial, check_file_name, keep_some_output};
    struct td_error error;
    if (select_levels(trial))
        check_status(td_reader_extract(trial->reader, &sink, &error), &error);
}

static void print_report(struct trial *trial, void *state)
{
    struct options *options = &trial->options;
    options->output = arena_format(&options->arena, "%s/.report", trial->bundle.directory);
    struct console *console = console_create(options, false);
    RULE(console, "%s", options->output);
    trial->way->report->print(state, &(struct basis){0}, console);
    RULE(console_close(console, true), "%s", options->output);
    size_t size = 0;
    char *text = os_read_file(options->output, MIB(256), &size);
    RULE(text && os_remove(options->output), "%s", options->output);
    output_rules_check(text, size, options->style.format);
    free(text);
}

static void make_report(struct trial *trial)
{
    const struct report *report = trial->way->report;
    struct options *options = &trial->options;
    options->top_key = options->profile = options->annotated = trial->way->argument;
    options->binary = trial->way->binary;
    if (report == &profile_report)
        options->style.format = FORMAT_TEXT;
    void *state = report->create(options);
    RULE(state, "the options were refused");
    struct td_sink sink = {.size = sizeof sink};
    if (report->begin(state, trial->reader, &options->selection, &sink) && select_levels(trial) &&
        run_sink(trial, &sink) && (!report->end || report->end(state, trial->reader)))
        print_report(trial, state);
    report->destroy(state);
}

static const struct td_span second_cpu = {1, 1}, thread = {100, 100}, some_bytes = {24, 200},
                            some_time = {1000, 1000002000};

static const char *const of_context[] = {"tid!=101", "comm~.", NULL},
                         *const of_operations[] = {"op=LD,ST", "events!=MISPRED", NULL},
                         *const of_places[] = {"symbol~^[a-m]", "source!=[unknown]", NULL};

static const struct way ways[] = {
    {.use = dump, {.levels = ALL_LEVELS}},
    {.use = dump, {.levels = TD_LEVEL_PACKET}},
    {.use = dump, {.levels = TD_LEVEL_BRANCH, .flags = TD_SELECT_SOURCE_LINES}},
    {.use = dump, {.levels = ALL_LEVELS, .tail = 5}},
    {.use = dump, {.levels = ALL_LEVELS, .cpus = {&second_cpu, 1}, .flags = TD_SELECT_NO_PADDING}},
    {.use = dump, {.levels = ALL_LEVELS, .offsets = {&some_bytes, 1}, .flags = TD_SELECT_NO_TIMING}},
    {.use = dump, {.levels = ALL_LEVELS & ~TD_LEVEL_RAW, .tids = {&thread, 1}}},
    {.use = dump, {.levels = ALL_LEVELS & ~TD_LEVEL_RAW, .times = {&some_time, 1}}},
    {.use = pull, {.levels = ALL_LEVELS & ~TD_LEVEL_PACKET, .flags = TD_SELECT_SAMPLE_EACH_INSN}},
    {.use = dump, {.levels = TRACE_LEVELS & ~TD_LEVEL_RAW, .flags = TD_SELECT_TIME_ORDER}},
    {.use = dump, {.levels = FLOW_LEVELS, .tail = 5, .flags = TD_SELECT_TIME_ORDER}},
    {.use = dump, {.levels = STACK_LEVELS | TD_LEVEL_INSN, .flags = TD_SELECT_SOURCE_LINES}},
    {.use = dump, {.levels = TD_LEVEL_BACKTRACE, .times = {&some_time, 1}}},
    {.use = pull, {.levels = STACK_LEVELS}},
    {.use = make_report, .report = &top_calls_report, .argument = "call"},
    {.use = extract, {.levels = TD_LEVEL_RAW}},
    {.use = make_report, .report = &check_report},
    {.use = make_report, .report = &top_report, .argument = "symbol"},
    {.use = make_report, .report = &profile_report, .argument = "autofdo"},
    {.use = make_report, .report = &profile_report, .argument = "bolt", .binary = "flow-x86_64"},
    {.use = make_report, .report = &top_report, .argument = "line"},
    {.use = make_report, {.where = of_context}, .report = &top_report, .argument = "comm,cpu,pc"},
    {.use = make_report, {.where = of_operations}, .report = &top_report, .argument = "data_symbol,paddr"},
    {.use = make_report, .report = &sharing_report},
    {.use = make_report, .report = &annotate_report, .argument = "fibonacci"},
    {.use = dump, {.levels = ALL_LEVELS, .where = of_context}},
    {.use = dump, {.levels = FLOW_LEVELS, .where = of_places}},
    {.use = export_columns, {.levels = ALL_LEVELS}},
};

static void read_settings(struct trial *trial, const char *settings[MAX_SETTINGS])
{
    const char *path = bundle_find(&trial->bundle, "settings");
    size_t size = 0;
    char *text = path ? os_read_file(path, MIB(1), &size) : NULL;
    char *rest = text ? arena_copy(&trial->options.arena, text, size) : NULL;
    for (size_t i = 0; rest && *rest && i + 1 < MAX_SETTINGS; i++)
        settings[i] = strsep(&rest, "\n");
    free(text);
}

static struct td_reader *open_bundle(struct trial *trial, const struct fuzz_target *target)
{
    const struct bundle *bundle = &trial->bundle;
    const char *settings[MAX_SETTINGS] = {0}, *code = bundle_find(bundle, "code");
    read_settings(trial, settings);
    const char *symdirs[] = {TRACEDUMP_SOURCE_DIR "/testdata/programs", NULL};
    const char *images[] = {code ? arena_format(&trial->options.arena, "%s@0x1000", code) : NULL, NULL};
    struct td_open_options options = {.size = sizeof options,
                                      .settings = settings,
                                      .symdirs = symdirs,
                                      .images = images,
                                      .symfs = bundle->directory,
                                      .buildid_dir = bundle->directory};
    bool is_perf_data = bundle->recording_size >= 8 && (memcmp(bundle->recording, "PERFILE2", 8) == 0 ||
                                                        memcmp(bundle->recording, "2ELIFREP", 8) == 0);
    if (bundle->recording_size && !is_perf_data)
        options.raw_format = target->bare_format;
    struct td_error error;
    struct td_reader *reader =
        bundle->recording_size
            ? td_reader_open_memory(bundle->recording, bundle->recording_size, &options, &error)
            : td_reader_open(bundle->directory, &options, &error);
    RULE(reader || error.status != TD_OK, "no reader and no reason");
    check_status(error.status, &error);
    return reader;
}

const struct fuzz_target *fuzz_target_named(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(targets); i++)
        if (strcmp(targets[i].name, name) == 0)
            return &targets[i];
    return NULL;
}

unsigned fuzz_way_count(void)
{
    return COUNT_OF(ways) * FORMAT_COUNT;
}

uint64_t fuzz_target_run(const struct fuzz_target *target, const uint8_t *data, size_t size, unsigned way)
{
    static const char *const files[] = {"input", NULL};
    struct trial trial = {.way = &ways[way / FORMAT_COUNT]};
    trial.options = (struct options){.files = files, .selection = trial.way->selection};
    trial.options.style.format = (enum output_format)(way % FORMAT_COUNT);
    bundle_unpack(&trial.bundle, data, size);
    trial.rules.reader = trial.reader = open_bundle(&trial, target);
    if (trial.reader) {
        struct td_format format;
        td_reader_format(trial.reader, &format);
        trial.options.selection.size = sizeof trial.options.selection;
        trial.options.selection.levels &=
            (target->levels | STACK_LEVELS) & (format.levels | CONTAINER_LEVELS);
        trial.way->use(&trial);
    }
    td_reader_close(trial.reader);
    free(trial.output.items);
    arena_free(&trial.options.arena);
    bundle_remove(&trial.bundle);
    return trial.rules.count;
}
