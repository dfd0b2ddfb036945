#include "top/top.h"

#include <inttypes.h>
#include <stdio.h>

enum { BAR_WIDTH = 40, MAX_PADDED_WIDTH = 48 };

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
    console_print(console, "%" PRIu64 " %s: %.1f%% tied to a binary, %.1f%% to a symbol", totals->all,
                  top->is_sampled ? "records" : "instructions", percentage(totals->with_dso, totals->all),
                  percentage(totals->with_symbol, totals->all));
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

struct layout {
    const struct top *top;
    unsigned columns[COLUMNS];
    int widths[COLUMNS];
    size_t count;
};

/* `spelled` holds a number's text. */
static struct td_text cell_of(const struct top *top, const struct td_item *item, unsigned column,
                              char spelled[32])
{
    union td_value value = item->values[column];
    enum td_field_type type = top_kind.fields[column].type;
    if (!td_item_has(item, column)) {
        const char *blank = type == TD_FIELD_TEXT && column != COLUMN_DATA_SOURCES ? "[unknown]" : "-";
        return td_text_make(blank, strlen(blank));
    }
    if (type == TD_FIELD_TEXT) {
        struct td_text text = *value.text;
        const char *slash =
            column == COLUMN_DSO && top->key != KEY_DSO ? memrchr(text.data, '/', text.size) : NULL;
        return slash ? td_text_make(slash + 1, (size_t)(text.data + text.size - slash - 1)) : text;
    }
    int size = column == COLUMN_SHARE    ? snprintf(spelled, 32, "%.2f%%", value.real)
               : type == TD_FIELD_REAL   ? snprintf(spelled, 32, "%.1f", value.real)
               : type == TD_FIELD_SIGNED ? snprintf(spelled, 32, "%" PRId64, value.signed_number)
               : column >= COLUMN_DATA   ? snprintf(spelled, 32, "0x%" PRIx64, value.number)
                                         : snprintf(spelled, 32, "%" PRIu64, value.number);
    return td_text_make(spelled, (size_t)size);
}

/* A name with an underscore is headed by its two halves, one over the other, to keep the table narrow. */
static struct td_text heading_of(unsigned column, bool upper)
{
    const char *name = top_kind.fields[column].name, *bar = strchr(name, '_');
    if (upper)
        return td_text_make(name, bar ? (size_t)(bar - name) : 0);
    return bar ? td_text_make(bar + 1, strlen(bar + 1)) : td_text_make(name, strlen(name));
}

static void choose_columns(struct layout *layout, uint64_t present)
{
    const struct top *top = layout->top;
    const char *const *wanted = top->options->style.columns;
    for (; wanted && *wanted && layout->count < COLUMNS; wanted++) {
        int column = td_kind_find_field(&top_kind, *wanted);
        if (column >= 0)
            layout->columns[layout->count++] = (unsigned)column;
    }
    if (layout->count)
        return;
    static const enum column keys[KEY_COUNT] = {COLUMN_SYMBOL, COLUMN_PC, COLUMN_LINE, COLUMN_DSO,
                                                COLUMN_DATA};
    uint64_t hidden = present & BIT(COLUMN_SYMBOL_OFFSET) ? BIT(COLUMN_DSO_OFFSET) : 0;
    if (present & BIT(COLUMN_LATENCIES + 2 * LATENCY_EXEC))
        hidden |= UINT64_C(3) << (COLUMN_LATENCIES + 2 * LATENCY_TOTAL);
    uint64_t shown = (present & ~hidden) | BIT(keys[top->key]) | BIT(top->sort);
    for (unsigned column = 0; column < COLUMNS; column++) {
        if (shown & BIT(column))
            layout->columns[layout->count++] = column;
    }
}

/* Text stands to the left and numbers to the right. No line ends in spaces. */
static void print_line(const struct layout *layout, struct console *console, const struct td_text *cells)
{
    int owed = 0;
    for (size_t i = 0; i < layout->count; i++) {
        bool is_text = top_kind.fields[layout->columns[i]].type == TD_FIELD_TEXT;
        int padding = layout->widths[i] - (int)min_u64(cells[i].size, (uint64_t)layout->widths[i]);
        owed += (i ? 1 + (layout->columns[i] >= COLUMN_DATA) : 0) + (is_text ? 0 : padding);
        if (cells[i].size) {
            console_print(console, "%*s", owed, "");
            console_print_name(console, &cells[i]);
            owed = 0;
        }
        owed += is_text ? padding : 0;
    }
    console_print(console, "\n");
}

/* Without a console it only widens the columns. */
static void lay_out(struct layout *layout, struct console *console, const struct row *const *rows,
                    size_t count)
{
    enum { HEADING_LINES = 2 };
    for (size_t line = 0; line < HEADING_LINES + count; line++) {
        struct row_item filled;
        struct td_text cells[COLUMNS];
        char spelled[COLUMNS][32];
        bool is_blank = true;
        if (line >= HEADING_LINES)
            row_item_fill(&filled, layout->top, rows[line - HEADING_LINES]);
        for (size_t i = 0; i < layout->count; i++) {
            cells[i] = line < HEADING_LINES
                           ? heading_of(layout->columns[i], line == 0)
                           : cell_of(layout->top, &filled.item, layout->columns[i], spelled[i]);
            layout->widths[i] =
                (int)max_u64((uint64_t)layout->widths[i], min_u64(cells[i].size, MAX_PADDED_WIDTH));
            is_blank &= !cells[i].size;
        }
        if (console && !is_blank)
            print_line(layout, console, cells);
    }
}

void top_print_text(const struct top *top, const struct basis *basis, struct console *console,
                    const struct row *const *rows, size_t count)
{
    print_summary(top, basis, console);
    if (!count)
        return;
    uint64_t present = 0;
    for (size_t i = 0; i < count; i++) {
        struct row_item filled;
        row_item_fill(&filled, top, rows[i]);
        present |= filled.item.present;
    }
    struct layout layout = {.top = top};
    choose_columns(&layout, present);
    lay_out(&layout, NULL, rows, count);
    console_print(console, "\n");
    lay_out(&layout, console, rows, count);
    if (count < top->rows.count && !top->options->has_limit)
        console_print(console, "%zu of %zu rows; --limit 0 shows all\n", count, top->rows.count);
}
