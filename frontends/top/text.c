#include "table/names.h"
#include "table/text_table.h"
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
    const struct totals *totals = &top->totals;
    console_print(console, "%" PRIu64 " %s", totals->all, top->is_sampled ? "records" : "instructions");
    if (top->is_weighted)
        console_print(console, " when weighted to the period %" PRIu64, top->periods.unit);
    console_print(console, ": %.1f%% tied to a binary, %.1f%% to a symbol",
                  percentage(totals->with_dso, totals->all), percentage(totals->with_symbol, totals->all));
    if (top->key == KEY_DATA)
        console_print(console, ", %.1f%% to a data address", percentage(totals->in_rows, totals->all));
    console_print(console, "\n");
    basis_print_text(basis, console, false);
    if (!top->is_sampled || !totals->all)
        return;
    const enum td_op ops[] = {TD_OP_LOAD, TD_OP_STORE, TD_OP_BRANCH, TD_OP_OTHER};
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        console_print(console, "%s %s %.1f%%",
                      i ? "," : "operations:", sample_field(TD_SAMPLE_OP)->names[ops[i]],
                      percentage(totals->ops[ops[i]], totals->all));
    console_print(console, "\n");
    print_histogram(totals, console);
}

static void choose_columns(struct text_table *table, const struct top *top, uint64_t present)
{
    static const enum column keys[KEY_COUNT] = {COLUMN_SYMBOL, COLUMN_PC, COLUMN_LINE, COLUMN_DSO,
                                                COLUMN_DATA};
    uint64_t hidden = present & BIT(COLUMN_SYMBOL_OFFSET) ? BIT(COLUMN_DSO_OFFSET) : 0;
    hidden |= BIT(COLUMN_FILE);
    if (present & BIT(COLUMN_LATENCIES + 2 * LATENCY_EXEC))
        hidden |= UINT64_C(3) << (COLUMN_LATENCIES + 2 * LATENCY_TOTAL);
    text_table_add_fields(table, &top_kind, top->options->style.columns, 0);
    if (!table->count)
        text_table_add_fields(table, &top_kind, NULL,
                              (present & ~hidden) | BIT(keys[top->key]) | BIT(top->sort));
    for (struct text_column *column = table->columns; column < table->columns + table->count; column++) {
        column->stands_apart = column->field >= COLUMN_DATA;
        column->sort = column->field == COLUMN_DATA_SOURCES ? CELL_WORDS : column->sort;
    }
}

static void spell_row(struct text_table *table, const struct top *top, const struct table *file_endings,
                      const struct row *row, struct row_item *filled, struct td_text *cells)
{
    row_item_fill(filled, top, row);
    text_table_spell(table, &filled->item, "-", cells);
    for (size_t i = 0; i < table->count; i++) {
        unsigned column = table->columns[i].field;
        if (!td_item_has(&filled->item, column)) {
            if (table->columns[i].sort >= CELL_PATH)
                cells[i] = td_text_make("[unknown]", strlen("[unknown]"));
        } else if (column == COLUMN_LINE && row->subject.file) {
            cells[i] = line_with_folders(&table->texts, file_endings, row->subject.file, cells[i]);
        } else if (column == COLUMN_DSO && top->key == KEY_DSO) {
            cells[i] = *row->subject.dso;
        } else if (column == COLUMN_SYMBOL_OFFSET) {
            const char *hex = arena_format(&table->texts, "0x%" PRIx64, row->subject.symbol_offset);
            cells[i] = hex ? td_text_make(hex, strlen(hex)) : cells[i];
        }
    }
}

void top_print_text(const struct top *top, const struct basis *basis, struct console *console,
                    const struct row *const *rows, size_t count)
{
    print_summary(top, basis, console);
    if (!count)
        return;
    struct row_item filled;
    uint64_t present = 0;
    for (size_t i = 0; i < count; i++) {
        row_item_fill(&filled, top, rows[i]);
        present |= filled.item.present;
    }
    struct table file_endings = {0};
    TABLE_EACH (const struct row, row, top->rows) {
        if (row->subject.file)
            file_endings_add(&file_endings, row->subject.file);
    }
    struct text_table table;
    struct td_text cells[TD_MAX_FIELDS];
    text_table_init(&table, console);
    choose_columns(&table, top, present);
    for (size_t i = 0; i < count; i++) {
        spell_row(&table, top, &file_endings, rows[i], &filled, cells);
        text_table_measure(&table, cells);
    }
    text_table_fit(&table);
    console_print(console, "\n");
    text_table_print_headings(&table, console);
    for (size_t i = 0; i < count; i++) {
        spell_row(&table, top, &file_endings, rows[i], &filled, cells);
        text_table_print_row(&table, console, cells, NULL);
    }
    table_free(&file_endings);
    text_table_free(&table);
    if (count < top->rows.count && !top->options->has_limit)
        console_print(console, "%zu of %zu rows; --limit 0 shows all\n", count, top->rows.count);
}
