#include "base/os.h"
#include "top/names.h"
#include "top/top.h"

#include <inttypes.h>
#include <stdio.h>

enum { BAR_WIDTH = 40, MAX_PADDED_WIDTH = 48, LEAST_NAME_WIDTH = 24 };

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

struct layout {
    const struct top *top;
    unsigned columns[COLUMNS];
    int widths[COLUMNS];
    size_t count;
    unsigned screen_width; /* 0 unless it goes to a terminal, where long names are shortened */
    struct table file_endings;
    struct arena texts; /* of one line */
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
    hidden |= BIT(COLUMN_FILE);
    if (present & BIT(COLUMN_LATENCIES + 2 * LATENCY_EXEC))
        hidden |= UINT64_C(3) << (COLUMN_LATENCIES + 2 * LATENCY_TOTAL);
    uint64_t shown = (present & ~hidden) | BIT(keys[top->key]) | BIT(top->sort);
    for (unsigned column = 0; column < COLUMNS; column++) {
        if (shown & BIT(column))
            layout->columns[layout->count++] = column;
    }
}

static int gap_before(const struct layout *layout, size_t index)
{
    return index ? 1 + (layout->columns[index] >= COLUMN_DATA) : 0;
}

/* Text stands to the left and numbers to the right. No line ends in spaces. */
static void print_line(const struct layout *layout, struct console *console, const struct td_text *cells)
{
    int owed = 0;
    for (size_t i = 0; i < layout->count; i++) {
        bool is_text = top_kind.fields[layout->columns[i]].type == TD_FIELD_TEXT;
        int padding = layout->widths[i] - (int)min_u64(cells[i].size, (uint64_t)layout->widths[i]);
        owed += gap_before(layout, i) + (is_text ? 0 : padding);
        if (cells[i].size) {
            console_print(console, "%*s", owed, "");
            console_print_name(console, &cells[i]);
            owed = 0;
        }
        owed += is_text ? padding : 0;
    }
    console_print(console, "\n");
}

/* Gives the cell as it is printed if there is a console, and otherwise widens its column. */
static struct td_text fit_cell(struct layout *layout, size_t index, const struct row *row,
                               struct td_text cell, bool is_printed)
{
    unsigned column = layout->columns[index];
    int *width = &layout->widths[index];
    if (row && column == COLUMN_LINE && row->subject.file)
        cell = line_with_folders(&layout->texts, &layout->file_endings, row->subject.file, cell);
    if (!is_printed)
        *width = (int)max_u64((uint64_t)*width,
                              min_u64(cell.size, layout->screen_width ? INT16_MAX : MAX_PADDED_WIDTH));
    else if (row && layout->screen_width && cell.size > (unsigned)*width)
        cell = column == COLUMN_SYMBOL ? shorten_symbol(&layout->texts, cell, (unsigned)*width)
                                       : shorten_from_start(&layout->texts, cell, (unsigned)*width);
    return cell;
}

static bool may_shorten(unsigned column)
{
    return top_kind.fields[column].type == TD_FIELD_TEXT && column != COLUMN_DATA_SOURCES;
}

/* Narrows the widest columns of names until the table fits the screen, or they would say too little. */
static void fit_screen(struct layout *layout)
{
    for (int most = (int)layout->screen_width; most >= LEAST_NAME_WIDTH; most--) {
        int total = 0;
        for (size_t i = 0; i < layout->count; i++) {
            if (may_shorten(layout->columns[i]) && layout->widths[i] > most)
                layout->widths[i] = most;
            total += gap_before(layout, i) + layout->widths[i];
        }
        if (total <= (int)layout->screen_width)
            return;
    }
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
            cells[i] = fit_cell(layout, i, line < HEADING_LINES ? NULL : rows[line - HEADING_LINES], cells[i],
                                console);
            is_blank &= !cells[i].size;
        }
        if (console && !is_blank)
            print_line(layout, console, cells);
        arena_reset(&layout->texts);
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
    if (console_is_terminal(console))
        layout.screen_width = (unsigned)max_u64(os_terminal_width(1), LEAST_NAME_WIDTH);
    TABLE_EACH (const struct row, row, top->rows) {
        if (row->subject.file)
            file_endings_add(&layout.file_endings, row->subject.file);
    }
    choose_columns(&layout, present);
    lay_out(&layout, NULL, rows, count);
    fit_screen(&layout);
    console_print(console, "\n");
    lay_out(&layout, console, rows, count);
    table_free(&layout.file_endings);
    arena_free(&layout.texts);
    if (count < top->rows.count && !top->options->has_limit)
        console_print(console, "%zu of %zu rows; --limit 0 shows all\n", count, top->rows.count);
}
