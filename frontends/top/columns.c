#include "base/fields.h"
#include "top/top.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* clang-format off */
#define LATENCY_COLUMNS(prefix, about) \
    FIELD(prefix "_mean", REAL, "mean cycles " about), FIELD(prefix "_p99", NUMBER, "their 99th percentile")
/* clang-format on */

static const struct td_field top_fields[COLUMNS] = {
    FIELD("count", NUMBER, "sampled operations, or executed instructions"),
    FIELD("share", REAL, "the count as a percentage of all rows"),
    FIELD("l1d_miss", NUMBER, "level 1 data cache misses"),
    FIELD("llc_miss", NUMBER, "last level cache misses"),
    FIELD("tlb_miss", NUMBER, "TLB misses"),
    FIELD("remote", NUMBER, "accesses to another socket"),
    FIELD("branch_miss", NUMBER, "mispredictions"),
    LATENCY_COLUMNS("issue", "from dispatch to issue"),
    LATENCY_COLUMNS("xlat", "of address translation"),
    LATENCY_COLUMNS("exec", "of execution: the total less issue and translation"),
    LATENCY_COLUMNS("total", "from dispatch to finish"),
    FIELD("data", ADDRESS, "the 64-byte cache line"),
    FIELD("process", SIGNED, "the pid whose address that is"),
    FIELD("pc", ADDRESS, "the instruction; the lowest address, if its binary lay at several"),
    FIELD("line", TEXT, "file:line"),
    FIELD("symbol", TEXT, "the function, demangled"),
    FIELD("symbol_offset", NUMBER, "bytes from its start"),
    FIELD("dso", TEXT, "the binary"),
    FIELD("dso_offset", ADDRESS, "the offset in that file"),
    FIELD("data_sources", TEXT, "where the data came from, as NAME=COUNT, commonest first"),
    FIELD("file", TEXT, "the full path of the line's file"),
};

static const struct td_field summary_fields[] = {
    FIELD("total", NUMBER, "sampled operations, or executed instructions"),
    FIELD("with_dso", NUMBER, "those tied to a binary"),
    FIELD("with_symbol", NUMBER, "those tied to a symbol"),
    FIELD("rows", NUMBER, "distinct places, before --limit"),
    FIELD("others", NUMBER, "operations of none of the next three sorts"),
    FIELD("loads", NUMBER, "sampled loads"),
    FIELD("stores", NUMBER, "sampled stores"),
    FIELD("branches", NUMBER, "sampled branches"),
    FIELD("period", NUMBER, "what a count of 1 stands for, if samples of several periods were weighted"),
};

static const struct td_field latency_fields[] = {
    FIELD("operations", NUMBER, "how many had a total latency in this range"),
    FIELD("min_cycles", NUMBER, "its start"),
    FIELD("max_cycles", NUMBER, "its end, included"),
};

const struct td_kind top_kind = {.type = "top", .level = TD_LEVEL_SAMPLE, FIELD_TABLE(top_fields)};
const struct td_kind top_summary_kind = {
    .type = "top.summary", .level = TD_LEVEL_SAMPLE, FIELD_TABLE(summary_fields)};
const struct td_kind top_latency_kind = {
    .type = "top.latency", .level = TD_LEVEL_SAMPLE, FIELD_TABLE(latency_fields)};

static const struct td_context no_context;

const struct td_field *sample_field(enum td_sample_field field)
{
    const struct td_kind *kind;
    for (size_t i = 0; (kind = td_kind_get(NULL, i))->level != TD_LEVEL_SAMPLE; i++)
        continue;
    return &kind->fields[field];
}

static double rounded(double value)
{
    return round(value * 100) / 100;
}

/* False if the row has no such value. */
static bool column_value(const struct top *top, const struct row *row, unsigned column, union td_value *value)
{
    const struct subject *subject = &row->subject;
    if (column >= COLUMN_MISSES && column < COLUMN_LATENCIES) {
        value->number = row->tally.misses[column - COLUMN_MISSES];
        return row->tally.has_events;
    }
    if (column >= COLUMN_LATENCIES && column < COLUMN_DATA) {
        double mean;
        if (!tally_latency(&row->tally, (column - COLUMN_LATENCIES) / 2, &mean, &value->number))
            return false;
        if (top_fields[column].type == TD_FIELD_REAL)
            value->real = rounded(mean);
        return true;
    }
    switch (column) {
    case COLUMN_COUNT:
        value->number = row->tally.count;
        return true;
    case COLUMN_SHARE:
        value->real = rounded(percentage(row->tally.count, top->totals.in_rows));
        return true;
    case COLUMN_DATA:
    case COLUMN_PC:
        value->number = subject->address;
        return subject->has_address && (column == COLUMN_DATA) == (top->key == KEY_DATA);
    case COLUMN_PROCESS:
        value->signed_number = subject->pid;
        return subject->has_pid;
    case COLUMN_SYMBOL_OFFSET:
        value->number = subject->symbol_offset;
        return top->key == KEY_PC && subject->symbol;
    case COLUMN_DSO_OFFSET:
        value->number = subject->dso_offset;
        return top->key == KEY_PC && subject->dso;
    default:
        value->text = column == COLUMN_LINE   ? subject->line
                      : column == COLUMN_FILE ? subject->file
                      : column == COLUMN_DSO  ? subject->dso
                                              : subject->symbol;
        return value->text;
    }
}

static bool is_commoner(bin a, bin b)
{
    return bin_count(a) != bin_count(b) ? bin_count(a) > bin_count(b) : a < b;
}

/* The commonest data source after `previous`. */
static bin next_source(const struct tally *tally, bin previous)
{
    bin best = 0;
    for (uint32_t i = 0; i < tally->bin_capacity; i++) {
        bin source = tally->bins[i];
        if (bin_series(source) >= SERIES_NUMBERED_SOURCE && bin_value(source) < MAX_BIN_VALUE &&
            is_commoner(previous, source) && is_commoner(source, best))
            best = source;
    }
    return best;
}

/* A table has room only for the first few, as percentages. */
static size_t spell_sources(char *text, size_t capacity, const struct tally *tally, bool for_table)
{
    enum { LONGEST = 64, MOST_IN_TABLE = 3 };
    const uint64_t all = tally_series_count(tally, SERIES_NUMBERED_SOURCE, SERIES_NAMED_SOURCE);
    const struct td_field *field = all ? sample_field(TD_SAMPLE_DATA_SOURCE_NAME) : NULL;
    size_t size = 0;
    bin source = UINT64_MAX;
    for (uint64_t left = all, shown = 0, count; left; left -= count, shown++) {
        source = next_source(tally, source);
        bool is_full = size + 2 * LONGEST > capacity || (for_table && shown == MOST_IN_TABLE);
        bool is_rest = !source || (is_full && bin_count(source) < left);
        count = is_rest ? left : bin_count(source);
        char *end = stpcpy(text + size, size ? " " : "");
        if (is_rest)
            end = stpcpy(end, "other");
        else if (bin_series(source) == SERIES_NAMED_SOURCE && bin_value(source) < field->name_count)
            end = stpcpy(end, field->names[bin_value(source)]);
        else
            end += sprintf(end, "%" PRIu32, bin_value(source));
        end += for_table ? sprintf(end, "=%.0f%%", percentage(count, all)) : sprintf(end, "=%" PRIu64, count);
        size = (size_t)(end - text);
    }
    return size;
}

void row_item_fill(struct row_item *filled, const struct top *top, const struct row *row)
{
    filled->item = (struct td_item){.kind = &top_kind, .context = &no_context, .values = filled->values};
    for (unsigned column = 0; column < COLUMNS; column++) {
        if (column != COLUMN_DATA_SOURCES && column_value(top, row, column, &filled->values[column]))
            filled->item.present |= BIT(column);
    }
    size_t size = spell_sources(filled->source_text, sizeof filled->source_text, &row->tally,
                                top->options->style.format == FORMAT_TEXT);
    filled->sources = td_text_make(filled->source_text, size);
    filled->values[COLUMN_DATA_SOURCES].text = &filled->sources;
    filled->item.present |= size ? BIT(COLUMN_DATA_SOURCES) : 0;
}

struct ranked {
    const struct row *row;
    const struct td_text *text;
    uint64_t rank;           /* the highest comes first */
    uint64_t count, address; /* the row's, which settle most ties */
};

/* A missing text comes last. */
static int compare_texts(const struct td_text *a, const struct td_text *b)
{
    if (!a || !b)
        return !a - !b;
    int order = memcmp(a->data, b->data, min_u64(a->size, b->size));
    return order ? order : compare_u64(a->size, b->size);
}

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *x = left, *y = right;
    const struct subject *a = &x->row->subject, *b = &y->row->subject;
    int order = compare_u64(y->rank, x->rank);
    order = order ? order : compare_texts(x->text, y->text);
    order = order ? order : compare_u64(y->count, x->count);
    order = order ? order : compare_u64(x->address, y->address);
    order = order ? order : compare_texts(a->symbol, b->symbol);
    order = order ? order : compare_texts(a->line, b->line);
    order = order ? order : compare_texts(a->file, b->file);
    order = order ? order : compare_texts(a->dso, b->dso);
    order = order ? order : compare_u64((uint32_t)a->pid, (uint32_t)b->pid);
    return order ? order : memcmp(&x->row->key, &y->row->key, sizeof x->row->key);
}

/* Measures sort downward, and what names a place sorts upward. */
static struct ranked rank_row(const struct top *top, const struct row *row)
{
    union td_value value;
    enum column column = top->sort == COLUMN_SHARE ? COLUMN_COUNT : top->sort;
    struct ranked ranked = {.row = row, .count = row->tally.count, .address = row->subject.address};
    if (!column_value(top, row, column, &value))
        return ranked;
    if (top_fields[column].type == TD_FIELD_TEXT)
        ranked.text = value.text;
    else if (top_fields[column].type == TD_FIELD_REAL)
        ranked.rank = (uint64_t)round(value.real * 100) + 1;
    else
        ranked.rank = column < COLUMN_DATA ? value.number + 1 : ~value.number;
    return ranked;
}

const struct row **top_sorted_rows(const struct top *top)
{
    size_t count = 0;
    struct ranked *ranked = calloc(top->rows.count + 1, sizeof *ranked);
    const struct row **rows = ranked ? calloc(top->rows.count + 1, sizeof *rows) : NULL;
    if (rows) {
        TABLE_EACH (const struct row, row, top->rows)
            ranked[count++] = rank_row(top, row);
        qsort(ranked, count, sizeof *ranked, compare_ranked);
        for (size_t i = 0; i < count; i++)
            rows[i] = ranked[i].row;
    }
    free(ranked);
    return rows;
}

static void print_numbers(struct console *console, const struct td_kind *kind, const uint64_t *numbers,
                          unsigned count)
{
    union td_value values[COUNT_OF(summary_fields)];
    for (unsigned i = 0; i < count; i++)
        values[i].number = numbers[i];
    struct td_item item = {
        .kind = kind, .context = &no_context, .values = values, .present = low_bits(count)};
    console_print_items(console, &item, 1);
}

static void print_summary_items(const struct top *top, struct console *console)
{
    const struct totals *totals = &top->totals;
    const uint64_t summary[] = {totals->all,
                                totals->with_dso,
                                totals->with_symbol,
                                top->rows.count,
                                totals->ops[TD_OP_OTHER],
                                totals->ops[TD_OP_LOAD],
                                totals->ops[TD_OP_STORE],
                                totals->ops[TD_OP_BRANCH],
                                top->periods.unit};
    unsigned left_out = top->is_weighted ? 0 : top->is_sampled ? 1 : 1 + TD_OP_COUNT;
    print_numbers(console, &top_summary_kind, summary, (unsigned)COUNT_OF(summary) - left_out);
    for (size_t i = 0; i < HISTOGRAM_SIZE; i++) {
        const uint64_t range[] = {totals->histogram[i], histogram_start(i), histogram_start(i + 1) - 1};
        if (totals->histogram[i])
            print_numbers(console, &top_latency_kind, range, i + 1 < HISTOGRAM_SIZE ? 3 : 2);
    }
}

void top_print_items(const struct top *top, const struct basis *basis, struct console *console,
                     const struct row *const *rows, size_t count)
{
    if (top->options->style.format == FORMAT_CSV) {
        basis_print_text(basis, NULL, false);
        console_begin_table(console, &top_kind);
    } else {
        print_summary_items(top, console);
        basis_print_items(basis, console);
    }
    for (size_t i = 0; i < count; i++) {
        struct row_item filled;
        row_item_fill(&filled, top, rows[i]);
        console_print_items(console, &filled.item, 1);
    }
}
