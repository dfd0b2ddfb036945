#include "complain.h"
#include "table/names.h"
#include "top/top.h"

#include <inttypes.h>
#include <stdio.h>

enum { BAR_WIDTH = 40 };

static void print_histogram(const struct totals *totals, struct console *console)
{
    uint64_t all = 0, most = 0;
    size_t first = HISTOGRAM_SIZE, last = 0;
    for (size_t i = 0; i < HISTOGRAM_SIZE; i++) {
        all += totals->histogram[i];
        most = max_u64(most, totals->histogram[i]);
        first = totals->histogram[i] ? min_u64(first, i) : first;
        last = totals->histogram[i] ? i : last;
    }
    if (all)
        console_print(console, "total latency, in cycles:\n");
    for (size_t i = first; i <= last; i++) {
        char range[32], bar[BAR_WIDTH + 2] = "";
        int size = snprintf(range, sizeof range, "%" PRIu64, histogram_start(i));
        if (i + 1 == HISTOGRAM_SIZE)
            snprintf(range + size, sizeof range - (size_t)size, "+");
        else if (i > 1)
            snprintf(range + size, sizeof range - (size_t)size, "-%" PRIu64, histogram_start(i + 1) - 1);
        if (totals->histogram[i]) {
            bar[0] = ' ';
            memset(bar + 1, '#',
                   1 + (size_t)(percentage(totals->histogram[i], most) * (BAR_WIDTH - 1) / 100));
        }
        console_print(console, "%12s %5.1f%%%s\n", range, percentage(totals->histogram[i], all), bar);
    }
}

static void print_summary(const struct top *top, const struct basis *basis, struct console *console)
{
    const struct totals *totals = &top->counted.totals;
    console_print(console, "%" PRIu64 " %s", totals->all, top_unit(top));
    periods_print_unit(&top->periods, console);
    console_print(console, ": %.1f%% tied to a binary, %.1f%% to a symbol",
                  shown_percentage(percentage(totals->with_dso, totals->all)),
                  shown_percentage(percentage(totals->with_symbol, totals->all)));
    if (top->keys.needs_data_address)
        console_print(console, ", %.1f%% to a data address",
                      shown_percentage(percentage(totals->in_rows, totals->all)));
    console_print(console, "\n");
    basis_print_text(basis, console, false);
    if (!top_has_operations(top) || !totals->all)
        return;
    const enum td_op ops[] = {TD_OP_LOAD, TD_OP_STORE, TD_OP_BRANCH, TD_OP_OTHER};
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        console_print(console, "%s %s %.1f%%",
                      i ? "," : "operations:", sample_field(TD_SAMPLE_OP)->names[ops[i]],
                      percentage(totals->ops[ops[i]], totals->all));
    if (totals->with_events)
        console_print(console, "; %" PRIu64 " (%.1f%%) never retired", totals->not_retired,
                      percentage(totals->not_retired, totals->all));
    console_print(console, "\n");
    print_histogram(totals, console);
}

/* Source files of one name are told apart by their folders. */
static void gather_file_endings(struct table *endings, const struct top *top)
{
    int part = keys_find(&top->keys, "file");
    for (size_t i = 0; part >= 0 && i < top->counted.rows.count; i++) {
        union td_value file = {rows_at(&top->counted.rows, i)->words[part]};
        if (file.text)
            file_endings_add(endings, file.text);
    }
}

/* Whether an earlier row had another function of this row's name and binary. True if memory runs out. */
static bool has_namesake(struct table *functions, const struct td_item *row)
{
    struct {
        struct table_key key;
        uint64_t start;
    } * function;
    size_t before = functions->count;
    struct table_key key = {row->values[COLUMN_SYMBOL].number, row->values[COLUMN_DSO].number};
    if (!(function = table_find_or_add(functions, sizeof *function, key)))
        return true;
    if (functions->count > before)
        function->start = row->values[COLUMN_SYMBOL_START].number;
    return function->start != row->values[COLUMN_SYMBOL_START].number;
}

static bool is_called(const struct text_column *column, const char *name)
{
    return strcmp(column->name, name) == 0;
}

static void add_keys(struct text_table *table, const struct listing *listing, uint64_t present)
{
    const struct keys *keys = &listing->top->keys;
    int symbol_offset = keys_find(keys, "symbol_offset");
    bool has_symbol_offsets = symbol_offset >= 0 && present & BIT(listing->kind->columns[symbol_offset]);
    for (unsigned i = 0; i < keys->count; i++) {
        unsigned index = (i + keys->compared) % keys->count, column = listing->kind->columns[index];
        const struct part *part = &keys->parts[index];
        bool says_little =
            !strcmp(part->field.name, "file") || (part->rule == PART_OFFSET_OR_ADDRESS && has_symbol_offsets);
        if (!part->is_named && (says_little || !(present & BIT(column))))
            continue;
        text_table_add(table, BIT(column));
        table->columns[table->count - 1].stands_apart = true;
    }
}

static void choose_columns(struct text_table *table, const struct listing *listing, uint64_t leading,
                           uint64_t trailing, uint64_t present)
{
    if (!table->count) {
        if (listing->kind == &listing->top->row_kind) {
            /* The total is what the three other latencies come to. */
            if (present & BIT(COLUMN_LATENCIES + 2 * LATENCY_EXEC))
                present &= ~(UINT64_C(3) << (COLUMN_LATENCIES + 2 * LATENCY_TOTAL));
            present |= BIT(listing->top->sort);
        }
        text_table_add(table, leading & present);
        add_keys(table, listing, present);
        text_table_add(table, trailing & present);
    }
    for (struct text_column *column = table->columns; column < table->columns + table->count; column++) {
        column->stands_apart |= keys_find(&listing->top->keys, column->name) >= 0;
        column->sort =
            is_called(column, "data_sources") || is_called(column, "before_dso") ? CELL_WORDS : column->sort;
    }
}

struct speller {
    const struct listing *listing;
    struct table file_endings;
    struct row_item filled;
};

static bool spell_row(void *context, struct text_table *table, size_t row, struct td_text *cells)
{
    struct speller *speller = context;
    const struct listing *listing = speller->listing;
    const struct td_item *item = &speller->filled.item;
    if (!listing->fill(listing, row, &speller->filled))
        return false;
    const struct keys *keys = &listing->top->keys;
    int file = keys_find(keys, "file"), dso = keys_find(keys, "dso");
    text_table_spell(table, item, "-", cells);
    for (size_t i = 0; i < table->count; i++) {
        const struct text_column *column = &table->columns[i];
        union td_value value = item->values[column->field];
        if (!td_item_has(item, column->field)) {
            if (column->sort >= CELL_PATH)
                cells[i] = td_text_make("[unknown]", strlen("[unknown]"));
        } else if (is_called(column, "line") && file >= 0 &&
                   td_item_has(item, listing->kind->columns[file])) {
            cells[i] = line_with_folders(&table->texts, &speller->file_endings,
                                         item->values[listing->kind->columns[file]].text, cells[i]);
        } else if (is_called(column, "dso") && keys->parts[dso].is_named) {
            cells[i] = *value.text;
        } else if (strstr(column->name, "symbol_offset")) {
            const char *hex = arena_format(&table->texts, "0x%" PRIx64, value.number);
            cells[i] = hex ? td_text_make(hex, strlen(hex)) : cells[i];
        }
    }
    return true;
}

static void point_out_absent_columns(const struct td_kind *kind, const char *const *wanted)
{
    for (; wanted && *wanted; wanted++)
        if (strcmp(*wanted, "type") != 0 && td_kind_find_field(kind, *wanted) < 0)
            complain("the table has no column %s; to group by a field, name it in --top=KEY,KEY", *wanted);
}

bool listing_print_table(const struct listing *listing, uint64_t leading, uint64_t trailing,
                         struct console *console)
{
    if (!listing->count)
        return true;
    const struct options *options = listing->top->options;
    struct speller speller = {.listing = listing};
    struct table functions = {0};
    uint64_t present = 0;
    bool fits = true, has_starts = keys_find(&listing->top->keys, "symbol_start") >= 0, shows_starts = false;
    for (size_t i = 0; i < listing->count && (fits = listing->fill(listing, i, &speller.filled)); i++) {
        const struct td_item *row = &speller.filled.item;
        present |= row->present;
        if (listing->top->looks_up_lines && td_item_has(row, COLUMN_FILE))
            file_endings_add(&speller.file_endings, row->values[COLUMN_FILE].text);
        if (has_starts && td_item_has(row, COLUMN_SYMBOL_START))
            shows_starts |= has_namesake(&functions, row);
    }
    table_free(&functions);
    if (has_starts && !shows_starts)
        present &= ~BIT(COLUMN_SYMBOL_START);
    gather_file_endings(&speller.file_endings, listing->top);
    point_out_absent_columns(&listing->kind->kind, options->style.columns);
    struct text_table table;
    text_table_init(&table, console, &listing->kind->kind, options->style.columns);
    choose_columns(&table, listing, leading, trailing, present);
    console_print(console, "\n");
    fits = fits && text_table_print(&table, (struct text_rows){listing->count, &speller, spell_row, NULL});
    tell_of_rest(console, options, listing->count, listing->all, "rows");
    text_table_free(&table);
    table_free(&speller.file_endings);
    row_item_free(&speller.filled);
    return fits;
}

bool top_print_text(const struct listing *listing, const struct basis *basis, struct console *console)
{
    print_summary(listing->top, basis, console);
    bool is_by_source = keys_find(&listing->top->keys, "data_source_name") >= 0;
    return listing_print_table(listing, low_bits(COLUMN_DATA) | BIT(COLUMN_LATENCY_SHARE),
                               is_by_source ? 0 : BIT(COLUMN_DATA_SOURCES), console);
}
