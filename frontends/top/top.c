#include "top/top.h"

#include "base/columns.h"

enum { SCREEN_ROWS = 20 };

/* False after a complaint. */
static bool choose_sort(struct top *top)
{
    const struct options *options = top->options;
    const char *names[TD_MAX_FIELDS];
    unsigned columns[TD_MAX_FIELDS] = {COLUMN_COUNT}, count = 0;
    for (unsigned column = 0; column < top->row_kind.kind.field_count; column++) {
        bool is_sum = column < COLUMN_LATENCIES || column == COLUMN_LATENCY_SHARE;
        bool is_in_rows =
            column < COLUMN_DATA || is_sum || keys_find(&top->keys, top->row_kind.fields[column].name) >= 0;
        if (options->baseline_count ? is_sum : is_in_rows) {
            names[count] = top->row_kind.fields[column].name;
            columns[count++] = column;
        }
    }
    const char *what = options->baseline_count ? "column to compare with --sort" : "column for --sort";
    int chosen = options->sort ? choose(what, options->sort, names, count) : 0;
    top->sort = chosen < 0 ? COLUMN_COUNT : columns[chosen];
    return chosen >= 0;
}

/* In a large binary, source lines cost far more than all the rest. So `pc` looks up none if none is shown,
 * and otherwise only those of the rows that are, provided that the recording is still open by then. */
static void choose_when_to_find_lines(struct top *top)
{
    const char *const *columns = top->options->style.columns;
    bool shows_lines = !columns || is_one_of("line", columns) || is_one_of("file", columns);
    if (top->sort != COLUMN_LINE && top->sort != COLUMN_FILE && !(shows_lines && top->options->files[1]))
        top->looks_up_lines = keys_defer_lines(&top->keys) && shows_lines;
}

/* False after a complaint. */
static bool parse_keys(struct keys *keys, struct arena *arena, const struct options *options)
{
    return keys_parse(keys, arena, options->top_key ? options->top_key : "symbol", options->baseline_count);
}

static const char *const *list_columns(struct arena *arena, const struct options *options)
{
    struct keys keys;
    struct keyed_kind row;
    if (!parse_keys(&keys, arena, options))
        return NULL;
    keyed_kind_init(&row, options->baseline_count ? &top_change_kind : &top_kind, &keys);
    const struct td_kind *plain[] = {&row.kind, &top_summary_kind, &top_latency_kind, BASIS_KINDS, NULL};
    const struct td_kind *compared[] = {&row.kind, &top_baseline_kind, BASIS_KINDS, NULL};
    const struct td_kind **kinds = options->baseline_count ? compared : plain;
    if (options->style.format != FORMAT_JSONL)
        kinds[1] = NULL;
    const char *const *columns = columns_of_kinds(arena, kinds);
    if (!columns)
        complain("out of memory");
    return columns;
}

static void destroy(void *report)
{
    struct top *top = report;
    rows_free(&top->counted.rows);
    rows_free(&top->baseline.rows);
    labels_free(&top->sink.labels);
    periods_free(&top->periods);
    arena_free(&top->arena);
    free(top);
}

static void *create(const struct options *options)
{
    struct top *top = malloc(sizeof *top);
    if (!top) {
        complain("out of memory");
        return NULL;
    }
    *top = (struct top){.options = options,
                        .sink = {&top->keys, .by_name = options->baseline_count, .mutex = OS_MUTEX_INIT}};
    if (parse_keys(&top->keys, &top->arena, options)) {
        keyed_kind_init(&top->row_kind, &top_kind, &top->keys);
        top->counted.rows = top->baseline.rows =
            (struct rows){.word_count = top->keys.count, .compared = top->keys.compared};
        if (choose_sort(top)) {
            choose_when_to_find_lines(top);
            return top;
        }
    }
    destroy(top);
    return NULL;
}

/* False after a complaint. */
static bool weigh_streams(struct top *top, const struct td_reader *reader, const char *file)
{
    uint64_t old_unit = top->periods.unit;
    if (!periods_add(&top->periods, reader, true, file))
        return false;
    uint64_t factor = old_unit ? old_unit / top->periods.unit : 1;
    if (factor > 1 && !(counted_scale(&top->counted, factor) && counted_scale(&top->baseline, factor))) {
        complain("out of memory");
        return false;
    }
    ARRAY_EACH (weight, top->periods.weights)
        top->sink.into->highest_weight = max_u64(top->sink.into->highest_weight, *weight);
    top->sink.weights = top->periods.differ ? top->periods.weights.items : NULL;
    return true;
}

/* False after a complaint. */
static bool take_format(struct top *top, const struct td_format *format)
{
    bool is_sampled = format->levels & TD_LEVEL_RECORD;
    if (top->keys.sampled_key && !is_sampled) {
        complain("--top=%s needs %s, which %s does not record", top->keys.sampled_key,
                 top->keys.needs_data_address ? "data addresses" : "sampled operations", format->title);
        return false;
    }
    if (top->options->baseline_count && top->sort > COLUMN_SHARE && !is_sampled) {
        complain("%s records no %s to compare", format->title, top->options->sort);
        return false;
    }
    if ((top->counted.totals.all || top->baseline.totals.all || top->periods.differ) &&
        is_sampled != top->sink.is_sampled) {
        complain("sampled operations and traced instructions cannot be %s",
                 top->options->baseline_count ? "compared" : "summed");
        return false;
    }
    top->sink.is_sampled = is_sampled;
    return true;
}

static bool begin(void *report, struct td_reader *reader, struct td_selection *selection,
                  struct td_sink *sink)
{
    struct top *top = report;
    top->sink.into = top->files_begun < top->options->baseline_count ? &top->baseline : &top->counted;
    top->sink.weights = NULL;
    const char *file = top->options->files[top->files_begun++];
    struct td_format format;
    if (td_reader_format(reader, &format) && format.levels & TD_LEVEL_SAMPLE &&
        (!take_format(top, &format) || (top->sink.is_sampled && !weigh_streams(top, reader, file))))
        return false;
    keys_select(&top->keys, selection);
    top_sink_fill(&top->sink, sink);
    return true;
}

size_t top_limit(const struct top *top, size_t count)
{
    return rows_to_show(top->options, count, SCREEN_ROWS);
}

const char *top_unit(const struct top *top)
{
    return top->keys.kind->level == TD_LEVEL_BRANCH ? "branches"
           : top->sink.is_sampled                   ? "records"
                                                    : "instructions";
}

static bool fill_row(const struct listing *listing, size_t index, struct row_item *filled)
{
    const uint32_t *indexes = listing->rows;
    return row_item_fill(filled, listing->top, rows_at(&listing->top->counted.rows, indexes[index]));
}

static bool print_rows(struct top *top, const struct basis *basis, struct console *console)
{
    if (!top->options->sort && top->keys.sorts_by_latency && top->counted.totals.cycles)
        top->sort = COLUMN_LATENCY_SHARE;
    size_t all = top->counted.rows.count, count = top_limit(top, all);
    uint32_t *indexes = top_first_rows(top, count);
    struct listing listing = {top, &top->row_kind, count, all, indexes, fill_row};
    enum output_format format = top->options->style.format;
    if (indexes && format == FORMAT_JSONL)
        top_print_summary_items(top, console);
    bool fits =
        indexes && (format == FORMAT_TEXT ? top_print_text : listing_print_items)(&listing, basis, console);
    free(indexes);
    return fits;
}

static enum exit_status print(void *report, const struct basis *basis, struct console *console)
{
    struct top *top = report;
    if (top->periods.differ && (top->counted.totals.all | top->baseline.totals.all) >> BIN_COUNT_BITS) {
        complain("weighted by their periods, the samples come to 2^%d or more: give files of one period",
                 BIN_COUNT_BITS);
        return EXIT_FAILED;
    }
    rows_drop_index(&top->counted.rows);
    rows_drop_index(&top->baseline.rows);
    if (!top->sink.is_exhausted && (top->options->baseline_count ? top_print_changes(top, basis, console)
                                                                 : print_rows(top, basis, console)))
        return EXIT_WHOLE;
    complain("out of memory");
    return EXIT_FAILED;
}

const struct report top_report = {
    .create = create,
    .begin = begin,
    .print = print,
    .destroy = destroy,
    .kinds = (const struct td_kind *const[]){&top_kind, &top_summary_kind, &top_latency_kind,
                                             &top_change_kind, &top_baseline_kind, BASIS_KINDS, NULL},
    .columns = list_columns,
};
