#include "table/text_table.h"

#include "base/escape.h"
#include "base/field_text.h"
#include "base/os.h"
#include "base/utf8.h"
#include "table/names.h"

#include <inttypes.h>
#include <wchar.h>

enum { MAX_PADDED_WIDTH = 48, LEAST_NAME_WIDTH = 24 };

/* A name with an underscore is headed by its two halves, one over the other, to keep the table narrow. */
static struct td_text heading_of(const char *name, bool upper)
{
    const char *bar = strchr(name, '_');
    if (upper)
        return td_text_make(name, bar ? (size_t)(bar - name) : 0);
    return bar ? td_text_make(bar + 1, strlen(bar + 1)) : td_text_make(name, strlen(name));
}

static void add_column(struct text_table *table, unsigned index)
{
    const struct td_field *field = &table->kind->fields[index];
    enum cell_sort sort = field->type <= TD_FIELD_REAL    ? CELL_NUMBER
                          : field->type < TD_FIELD_TEXT   ? CELL_WORDS
                          : strstr(field->name, "symbol") ? CELL_SYMBOL
                                                          : CELL_PATH;
    bool stands_apart = sort != CELL_NUMBER || field->type == TD_FIELD_ADDRESS;
    uint64_t width = max_u64(heading_of(field->name, true).size, heading_of(field->name, false).size);
    if (table->count < COUNT_OF(table->columns))
        table->columns[table->count++] =
            (struct text_column){field->name, sort, stands_apart, index, (int)width};
}

bool text_table_init(struct text_table *table, struct console *console, const struct td_kind *kind,
                     const char *const *wanted)
{
    *table = (struct text_table){.console = console, .kind = kind};
    if (console_is_terminal(console))
        table->screen_width = (unsigned)max_u64(os_terminal_width(1), LEAST_NAME_WIDTH);
    for (; wanted && *wanted; wanted++) {
        int field = td_kind_find_field(kind, *wanted);
        if (field >= 0)
            add_column(table, (unsigned)field);
    }
    return table->count;
}

void text_table_free(struct text_table *table)
{
    arena_free(&table->texts);
    if (table->unicode)
        freelocale(table->unicode);
}

void text_table_add(struct text_table *table, uint64_t fields)
{
    for (unsigned field = 0; field < table->kind->field_count; field++)
        if (fields & BIT(field))
            add_column(table, field);
}

static struct td_text spell_value(struct arena *arena, const struct td_field *field, union td_value value)
{
    if (field->type == TD_FIELD_TEXT)
        return strcmp(field->name, "dso") == 0 ? file_name_of(*value.text) : *value.text;
    if (field->type == TD_FIELD_IMAGE)
        return file_name_of(value.image->name);
    bool is_change = strstr(field->name, "change");
    char *text;
    if (field->type == TD_FIELD_REAL)
        text = arena_format(arena,
                            strstr(field->name, "share") ? "%.2f%%"
                            : is_change                  ? "%+.1f%%"
                                                         : "%.1f",
                            value.real);
    else if (field->type == TD_FIELD_SIGNED && is_change)
        text = arena_format(arena, "%+" PRId64, value.signed_number);
    else if ((text = arena_alloc(arena, field_text_room(field, value))))
        return field_text(field, value, text);
    return text ? td_text_make(text, strlen(text)) : td_text_make("", 0);
}

void text_table_spell(struct text_table *table, const struct td_item *item, const char *blank,
                      struct td_text *cells)
{
    for (size_t i = 0; i < table->count; i++) {
        unsigned field = table->columns[i].field;
        cells[i] = td_item_has(item, field)
                       ? spell_value(&table->texts, &item->kind->fields[field], item->values[field])
                       : td_text_make(blank, strlen(blank));
    }
}

/* The cell as it will be shown, with its control characters spelled out. */
static struct td_text escape(struct text_table *table, struct td_text cell)
{
    char *shown = cell.traits & TD_TEXT_PLAIN ? NULL : arena_alloc(&table->texts, ESCAPED_SIZE(cell.size));
    return shown ? td_text_make(shown, (size_t)(put_escaped(shown, &cell, FORMAT_TEXT) - shown)) : cell;
}

/* An ideograph takes two places on the screen, and a combining accent none. Output is UTF-8 whatever the
 * user's locale is, so that is not asked. */
static uint64_t width_of(struct text_table *table, struct td_text shown)
{
    if (shown.traits & TD_TEXT_PLAIN)
        return shown.size;
    uint64_t width = 0;
    for (size_t at = 0, size; at < shown.size; at += max_u64(size, 1)) {
        uint32_t code;
        size = utf8_character_at((const uint8_t *)shown.data + at, shown.size - at, &code);
        int places = 1;
        if (size > 1 && (table->unicode || (table->unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL)))) {
            locale_t own = uselocale(table->unicode);
            places = wcwidth((wchar_t)code);
            uselocale(own);
        }
        width += places < 0 ? 1 : (unsigned)places;
    }
    return width;
}

static void measure_row(struct text_table *table, const struct td_text *cells)
{
    for (size_t i = 0; i < table->count; i++) {
        uint64_t width = min_u64(width_of(table, escape(table, cells[i])),
                                 table->screen_width ? INT16_MAX : MAX_PADDED_WIDTH);
        table->columns[i].width = (int)max_u64((uint64_t)table->columns[i].width, width);
    }
}

static int gap_before(const struct text_table *table, size_t column)
{
    return column && column < table->count ? 1 + table->columns[column].stands_apart : 0;
}

int text_table_margin(const struct text_table *table, size_t column)
{
    int margin = table->indent + gap_before(table, column);
    for (size_t i = 0; i < column; i++)
        margin += gap_before(table, i) + table->columns[i].width;
    return margin;
}

/* Narrows the widest columns of names until the table fits the screen, or they would say too little. */
static void fit_to_screen(struct text_table *table)
{
    for (int most = (int)table->screen_width; most >= LEAST_NAME_WIDTH; most--) {
        for (struct text_column *column = table->columns; column < table->columns + table->count; column++) {
            if (column->sort >= CELL_PATH && column->width > most)
                column->width = most;
        }
        if (text_table_margin(table, table->count) <= (int)table->screen_width)
            return;
    }
}

/* No character is wider than its number of bytes, so a name that is cut to the width in bytes fits. */
static struct td_text fit_cell(struct text_table *table, const struct text_column *column,
                               struct td_text shown)
{
    unsigned width = (unsigned)column->width;
    if (!table->screen_width || width_of(table, shown) <= width)
        return shown;
    return (column->sort == CELL_SYMBOL ? shorten_symbol : shorten_from_start)(&table->texts, shown, width);
}

/* No line ends in spaces. */
static void print_row(struct text_table *table, const struct td_text *cells, const char *color)
{
    struct console *console = table->console;
    int owed = table->indent;
    console_set_color(console, color);
    for (size_t i = 0; i < table->count; i++) {
        const struct text_column *column = &table->columns[i];
        struct td_text cell = fit_cell(table, column, escape(table, cells[i]));
        int padding = column->width - (int)min_u64(width_of(table, cell), (uint64_t)column->width);
        owed += gap_before(table, i) + (column->sort == CELL_NUMBER ? padding : 0);
        if (cell.size && !table->texts.exhausted) {
            console_print(console, "%*s", owed, "");
            console_append(console, cell.data, cell.size);
            owed = 0;
        }
        owed += column->sort == CELL_NUMBER ? 0 : padding;
    }
    console_set_color(console, color ? "0" : NULL);
    console_print(console, "\n");
}

static void print_headings(struct text_table *table)
{
    for (int line = 0; line < 2; line++) {
        struct td_text cells[TD_MAX_FIELDS];
        bool is_blank = true;
        for (size_t i = 0; i < table->count; i++) {
            cells[i] = heading_of(table->columns[i].name, line == 0);
            is_blank &= !cells[i].size;
        }
        if (!is_blank)
            print_row(table, cells, NULL);
    }
}

static bool spell_row(struct text_table *table, const struct text_rows *rows, size_t row,
                      struct td_text *cells)
{
    arena_reset(&table->texts);
    return rows->spell(rows->context, table, row, cells) && !table->texts.exhausted;
}

bool text_table_print(struct text_table *table, struct text_rows rows)
{
    struct td_text cells[TD_MAX_FIELDS];
    for (size_t row = 0; row < rows.count; row++) {
        if (!spell_row(table, &rows, row, cells))
            return false;
        measure_row(table, cells);
    }
    fit_to_screen(table);
    print_headings(table);
    for (size_t row = 0; row < rows.count && !console_stopped(table->console); row++) {
        if (!spell_row(table, &rows, row, cells))
            return false;
        print_row(table, cells, rows.introduce ? rows.introduce(rows.context, row) : NULL);
    }
    return !table->texts.exhausted;
}
