#include "top/top.h"

#include <stdlib.h>

enum { CACHE_LINE_SIZE = 64, SCREEN_ROWS = 20 };

static const char *const key_names[KEY_COUNT] = {"symbol", "pc", "line", "dso", "data"};

/* Its rows are keyed by the reader's pointers, and point to the reader's texts. */
struct top_worker {
    enum top_key key;
    const uint64_t *weights; /* by stream; NULL if all samples count for 1 */
    struct totals totals;
    struct table rows;
    bool exhausted;
};

static void *create(const struct options *options)
{
    const char *columns[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++)
        columns[i] = top_kind.fields[i].name;
    int key = options->top_key ? choose("key for --top", options->top_key, key_names, KEY_COUNT) : KEY_SYMBOL;
    int sort = key >= 0 && options->sort
                   ? choose("column for --sort", options->sort, columns, COLUMN_DATA_SOURCES)
                   : COLUMN_COUNT;
    if (key < 0 || sort < 0)
        return NULL;
    struct top *top = malloc(sizeof *top);
    if (top)
        *top = (struct top){.options = options, .key = (enum top_key)key, .sort = (enum column)sort};
    else
        complain("out of memory");
    return top;
}

static void *open_worker(void *context)
{
    struct top_worker *worker = calloc(1, sizeof *worker);
    const struct top *top = context;
    if (worker)
        *worker =
            (struct top_worker){.key = top->key, .weights = top->is_weighted ? top->weights.items : NULL};
    return worker;
}

static ALWAYS_INLINE union td_value value_or_zero(const struct td_item *sample, unsigned field)
{
    return td_item_has(sample, field) ? sample->values[field] : (union td_value){0};
}

static ALWAYS_INLINE struct subject subject_of(const struct td_item *sample, enum top_key key)
{
    struct subject subject = {0};
    if (key == KEY_DATA) {
        subject.has_address = true;
        subject.address = sample->values[TD_SAMPLE_VADDR].number & ~(uint64_t)(CACHE_LINE_SIZE - 1);
        /* Every process shares the kernel's half of the addresses. */
        subject.has_pid = sample->context->known & TD_KNOWN_PID && !(subject.address >> 63);
        subject.pid = subject.has_pid ? sample->context->pid : -1;
        return subject;
    }
    const struct td_image *image = value_or_zero(sample, TD_PLACE_DSO).image;
    subject.dso = image ? &image->name : NULL;
    subject.build_id = image ? image->build_id : NULL;
    if (key != KEY_DSO)
        subject.symbol = value_or_zero(sample, TD_PLACE_SYMBOL).text;
    if (key == KEY_LINE || key == KEY_PC)
        subject.line = value_or_zero(sample, TD_PLACE_SOURCE).text;
    if (subject.line)
        subject.file = value_or_zero(sample, TD_SAMPLE_FILE).text;
    if (key == KEY_PC) {
        subject.has_address = td_item_has(sample, TD_PLACE_ADDRESS);
        subject.address = value_or_zero(sample, TD_PLACE_ADDRESS).number;
        subject.dso_offset = value_or_zero(sample, TD_PLACE_DSO_OFFSET).number;
        subject.symbol_offset = value_or_zero(sample, TD_PLACE_SYMBOL_OFFSET).number;
    }
    return subject;
}

static ALWAYS_INLINE struct table_key pointer_key(const struct subject *subject, enum top_key key)
{
    uint64_t dso = (uintptr_t)subject->dso;
    if (key == KEY_DATA)
        return (struct table_key){subject->address, (uint32_t)subject->pid};
    if (key == KEY_PC)
        return (struct table_key){dso ? subject->dso_offset : subject->address, dso + subject->has_address};
    dso *= 0x9e3779b97f4a7c15; /* four pointers in two words */
    dso += (uintptr_t)subject->file * 0xd6e8feb86659fd93;
    return (struct table_key){(uintptr_t)subject->symbol + dso, (uintptr_t)subject->line - dso};
}

static ALWAYS_INLINE void add_to_totals(struct totals *totals, const struct td_item *sample, uint64_t weight)
{
    totals->all += weight;
    totals->with_dso += td_item_has(sample, TD_PLACE_DSO) ? weight : 0;
    totals->with_symbol += td_item_has(sample, TD_PLACE_SYMBOL) ? weight : 0;
    if (td_item_has(sample, TD_SAMPLE_OP) && sample->values[TD_SAMPLE_OP].number < TD_OP_COUNT)
        totals->ops[sample->values[TD_SAMPLE_OP].number] += weight;
    if (td_item_has(sample, TD_SAMPLE_TOTAL_LAT)) {
        uint64_t cycles =
            min_u64(sample->values[TD_SAMPLE_TOTAL_LAT].number, histogram_start(HISTOGRAM_SIZE - 1));
        totals->histogram[63 - __builtin_clzll(2 * cycles + 1)] += weight;
    }
}

static ALWAYS_INLINE bool add_batch(struct top_worker *worker, const struct td_batch *batch, enum top_key key,
                                    const uint64_t *weights)
{
    for (const struct td_item *sample = batch->items; sample < batch->items + batch->count; sample++) {
        if (sample->kind->level != TD_LEVEL_SAMPLE)
            continue;
        uint64_t weight =
            sample->values[TD_SAMPLE_WEIGHT].number * (weights ? weights[sample->context->stream] : 1);
        add_to_totals(&worker->totals, sample, weight);
        if (key == KEY_DATA && !td_item_has(sample, TD_SAMPLE_VADDR))
            continue;
        worker->totals.in_rows += weight;
        struct subject subject = subject_of(sample, key);
        struct row *row = table_find_or_add(&worker->rows, sizeof *row, pointer_key(&subject, key));
        if (row && (!row->tally.count || subject.address < row->subject.address))
            row->subject = subject;
        if (!row || !tally_add(&row->tally, sample, weight)) {
            worker->exhausted = true;
            return false;
        }
    }
    return true;
}

static bool consume(void *state, const struct td_batch *batch, struct td_output *output)
{
    (void)output;
    struct top_worker *worker = state;
    /* The usual case gets a loop of its own. */
    return worker->key == KEY_SYMBOL && !worker->weights
               ? add_batch(worker, batch, KEY_SYMBOL, NULL)
               : add_batch(worker, batch, worker->key, worker->weights);
}

static struct table_key text_key(const struct td_text *text)
{
    return text ? table_key_of(text->data, text->size) : (struct table_key){0};
}

/* The same in every recording. */
static struct table_key lasting_key(const struct subject *subject)
{
    const char *id = subject->build_id ? subject->build_id : "";
    struct table_key parts[] = {text_key(subject->dso),
                                text_key(subject->symbol),
                                text_key(subject->line),
                                text_key(subject->file),
                                table_key_of(id, strlen(id)),
                                {subject->dso ? subject->dso_offset : subject->address,
                                 (uint64_t)subject->pid << 1 | subject->has_address}};
    return table_key_of(parts, sizeof parts);
}

static bool keep_text(struct arena *arena, const struct td_text **text)
{
    if (!*text)
        return true;
    struct td_text *copy = arena_alloc(arena, sizeof *copy + (*text)->size);
    if (copy)
        *copy =
            (struct td_text){memcpy(copy + 1, (*text)->data, (*text)->size), (*text)->size, (*text)->traits};
    *text = copy;
    return copy;
}

/* May take over the other's bins. */
static bool merge_row(struct top *top, struct row *other)
{
    struct row *row = table_find_or_add(&top->rows, sizeof *row, lasting_key(&other->subject));
    if (!row)
        return false;
    if (row->tally.count) {
        if (other->subject.address < row->subject.address) {
            row->subject.address = other->subject.address;
            row->subject.symbol_offset = other->subject.symbol_offset;
        }
        return tally_merge(&row->tally, &other->tally);
    }
    row->tally = other->tally;
    other->tally = (struct tally){0};
    row->subject = other->subject;
    row->subject.build_id = NULL;
    return keep_text(&top->arena, &row->subject.dso) && keep_text(&top->arena, &row->subject.symbol) &&
           keep_text(&top->arena, &row->subject.line) && keep_text(&top->arena, &row->subject.file);
}

static void merge_totals(struct totals *totals, const struct totals *other, uint64_t times)
{
    totals->all += other->all * times;
    totals->in_rows += other->in_rows * times;
    totals->with_dso += other->with_dso * times;
    totals->with_symbol += other->with_symbol * times;
    for (size_t i = 0; i < TD_OP_COUNT; i++)
        totals->ops[i] += other->ops[i] * times;
    for (size_t i = 0; i < HISTOGRAM_SIZE; i++)
        totals->histogram[i] += other->histogram[i] * times;
}

static void free_rows(struct table *rows)
{
    TABLE_EACH (struct row, row, *rows)
        tally_free(&row->tally);
    table_free(rows);
}

static void close_worker(void *context, void *state)
{
    struct top *top = context;
    struct top_worker *worker = state;
    merge_totals(&top->totals, &worker->totals, 1);
    top->exhausted |= worker->exhausted;
    TABLE_EACH (struct row, row, worker->rows)
        top->exhausted = top->exhausted || !tally_settle(&row->tally) || !merge_row(top, row);
    free_rows(&worker->rows);
    free(worker);
}

/* Restates the counts so far in a smaller unit. */
static void scale_counts(struct top *top, uint64_t factor)
{
    merge_totals(&top->totals, &top->totals, factor - 1);
    TABLE_EACH (struct row, row, top->rows)
        tally_scale(&row->tally, factor);
    top->is_weighted = true;
}

/* False after a complaint. */
static bool weigh_streams(struct top *top, const struct td_reader *reader, const char *file)
{
    uint64_t old_unit = top->periods.unit;
    if (!periods_add(&top->periods, reader, true, file))
        return false;
    if (old_unit > top->periods.unit)
        scale_counts(top, old_unit / top->periods.unit);
    top->weights.count = 0;
    const struct td_stream *stream;
    for (size_t i = 0; (stream = td_reader_stream(reader, i)); i++) {
        top->is_weighted |= period_of(stream) != top->periods.unit;
        if (!ARRAY_PUSH(top->weights, period_of(stream) / top->periods.unit)) {
            complain("out of memory");
            return false;
        }
    }
    return true;
}

static bool begin(void *report, struct td_reader *reader, struct td_selection *selection,
                  struct td_sink *sink)
{
    struct top *top = report;
    const char *file = top->options->files[top->files_begun++];
    struct td_format format;
    if (td_reader_format(reader, &format) && format.levels & TD_LEVEL_SAMPLE) {
        bool is_sampled = format.levels & TD_LEVEL_RECORD;
        if (top->key == KEY_DATA && !is_sampled) {
            complain("--top=data needs data addresses, which %s does not record", format.title);
            return false;
        }
        if ((top->totals.all || top->is_weighted) && is_sampled != top->is_sampled) {
            complain("sampled operations and traced instructions cannot be summed");
            return false;
        }
        top->is_sampled = is_sampled;
        if (is_sampled && !weigh_streams(top, reader, file))
            return false;
    }
    selection->levels |= TD_LEVEL_SAMPLE;
    selection->flags |= TD_SELECT_SUMS;
    if (top->key == KEY_PC || top->key == KEY_LINE)
        selection->flags |= TD_SELECT_SAMPLE_EACH_INSN | TD_SELECT_SOURCE_LINES;
    sink->context = top;
    sink->worker_open = open_worker;
    sink->consume = consume;
    sink->worker_close = close_worker;
    return true;
}

static enum exit_status print(void *report, const struct basis *basis, struct console *console)
{
    const struct top *top = report;
    const struct options *options = top->options;
    if (top->is_weighted && top->totals.all >> BIN_COUNT_BITS) {
        complain("weighted by their periods, the samples come to 2^%d or more: give files of one period",
                 BIN_COUNT_BITS);
        return EXIT_FAILED;
    }
    const struct row **rows = top->exhausted ? NULL : top_sorted_rows(top);
    if (!rows) {
        complain("out of memory");
        return EXIT_FAILED;
    }
    bool is_text = options->style.format == FORMAT_TEXT;
    uint64_t limit = options->has_limit ? options->limit : is_text ? SCREEN_ROWS : 0;
    size_t count = limit ? min_u64(limit, top->rows.count) : top->rows.count;
    (is_text ? top_print_text : top_print_items)(top, basis, console, rows, count);
    free(rows);
    return EXIT_WHOLE;
}

static void destroy(void *report)
{
    struct top *top = report;
    free_rows(&top->rows);
    free(top->weights.items);
    arena_free(&top->arena);
    free(top);
}

const struct report top_report = {
    .create = create,
    .begin = begin,
    .print = print,
    .destroy = destroy,
    .kinds =
        (const struct td_kind *const[]){&top_kind, &top_summary_kind, &top_latency_kind, &basis_lost_kind,
                                        &basis_undecoded_kind, &basis_assumed_kind, &basis_filter_kind, NULL},
};
