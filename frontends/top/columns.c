#include "top/top.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <tracedump/code.h>

/* clang-format off */
#define LATENCY_COLUMNS(prefix, about) \
    FIELD(prefix "_mean", REAL, "mean cycles " about), FIELD(prefix "_p99", NUMBER, "their 99th percentile")
/* clang-format on */

static const struct td_field top_fields[COLUMNS] = {
    FIELD("count", NUMBER, "sampled operations, or executed instructions"),
    FIELD("share", REAL, "the count as a percentage of all rows"),
    MISS_FIELDS,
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
    FIELD("latency_share", REAL, "its total latency as a percentage of that of all rows"),
    FIELD("symbol_start", ADDRESS, "the function's dso_offset, which tells apart those of one name"),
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
    PERIOD_FIELD,
    FIELD("not_retired", NUMBER, "sampled operations that never retired, such as those of a wrong path"),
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

const struct td_field *sample_field(enum td_sample_field field)
{
    return &kind_of_level(NULL, TD_LEVEL_SAMPLE)->fields[field];
}

bool measure_value(const struct top *top, const struct tally *tally, unsigned column, union td_value *value)
{
    const struct totals *totals = &top->counted.totals;
    if (column >= COLUMN_MISSES && column < COLUMN_LATENCIES) {
        value->number = tally->misses[column - COLUMN_MISSES];
        return tally->has_events;
    }
    if (column >= COLUMN_LATENCIES && column < COLUMN_DATA) {
        double mean;
        if (!tally_latency(tally, (column - COLUMN_LATENCIES) / 2, &mean, &value->number))
            return false;
        if (top_fields[column].type == TD_FIELD_REAL)
            value->real = rounded(mean);
        return true;
    }
    switch (column) {
    case COLUMN_COUNT:
        value->number = tally->count;
        return true;
    case COLUMN_SHARE:
        value->real = rounded(percentage(tally->count, totals->in_rows));
        return true;
    case COLUMN_LATENCY_SHARE:
        value->real = rounded(percentage(tally->latency_sums[LATENCY_TOTAL], totals->cycles));
        return tally_series_count(tally, LATENCY_TOTAL, LATENCY_TOTAL);
    default:
        return false;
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

void row_item_set_key(struct row_item *filled, const struct keyed_kind *kind, const struct keys *keys,
                      const struct row *row)
{
    filled->item = report_item(&kind->kind, filled->values, 0);
    for (unsigned i = 0; i < keys->count; i++)
        item_set_if(&filled->item, kind->columns[i], row->present & BIT(i), row->words[i]);
}

static void look_up_line(struct td_item *item, uint32_t flags)
{
    const struct label *binary = (const struct label *)item->values[COLUMN_DSO].image;
    struct td_source_line line;
    if (!td_item_has(item, COLUMN_DSO_OFFSET) ||
        !td_image_line(binary->original, item->values[COLUMN_DSO_OFFSET].number, flags, &line))
        return;
    item_set_text(item, COLUMN_LINE, line.source);
    item_set_text(item, COLUMN_FILE, line.file);
}

bool row_item_fill(struct row_item *filled, const struct top *top, const struct row *row)
{
    const struct tally *tally = row_tally(&top->counted.rows, row, &filled->tally);
    if (!tally)
        return false;
    row_item_set_key(filled, &top->row_kind, &top->keys, row);
    if (top->looks_up_lines)
        look_up_line(&filled->item, top->options->selection.flags);
    for (unsigned column = 0; column < COLUMNS; column++)
        if (measure_value(top, tally, column, &filled->values[column]))
            filled->item.present |= BIT(column);
    size_t size = spell_sources(filled->source_text, sizeof filled->source_text, tally,
                                top->options->style.format == FORMAT_TEXT);
    filled->sources = td_text_make(filled->source_text, size);
    item_set_text(&filled->item, COLUMN_DATA_SOURCES, size ? &filled->sources : NULL);
    return true;
}

void row_item_free(struct row_item *filled)
{
    tally_free(&filled->tally);
}

void top_print_summary_items(const struct top *top, struct console *console)
{
    enum { OPS = 4, PERIOD = OPS + TD_OP_COUNT, NOT_RETIRED };
    const struct totals *totals = &top->counted.totals;
    union td_value values[COUNT_OF(summary_fields)] = {
        {totals->all}, {totals->with_dso}, {totals->with_symbol}, {top->counted.rows.count}};
    struct td_item item = report_item(&top_summary_kind, values, OPS);
    for (unsigned op = 0; op < TD_OP_COUNT; op++)
        item_set_if(&item, OPS + op, top_has_operations(top), totals->ops[op]);
    item_set_if(&item, PERIOD, top->periods.differ, top->periods.unit);
    item_set_if(&item, NOT_RETIRED, totals->with_events, totals->not_retired);
    console_print_items(console, &item, 1);
    for (size_t i = 0; i < HISTOGRAM_SIZE; i++) {
        union td_value range[] = {{totals->histogram[i]}, {histogram_start(i)}, {histogram_start(i + 1) - 1}};
        if (totals->histogram[i])
            console_print_item(console,
                               report_item(&top_latency_kind, range, i + 1 < HISTOGRAM_SIZE ? 3 : 2));
    }
}

bool listing_print_items(const struct listing *listing, const struct basis *basis, struct console *console)
{
    basis_print(basis, console, false);
    console_begin_table(console, &listing->kind->kind);
    struct row_item filled = {0};
    bool fits = true;
    for (size_t i = 0; fits && i < listing->count && !console_stopped(console); i++) {
        fits = listing->fill(listing, i, &filled);
        console_print_items(console, &filled.item, fits);
    }
    row_item_free(&filled);
    return fits;
}
