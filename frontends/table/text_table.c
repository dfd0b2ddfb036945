#include "table/text_table.h"

#include "base/line.h"
#include "base/os.h"
#include "table/names.h"

#include <inttypes.h>

enum { MAX_PADDED_WIDTH = 48, LEAST_NAME_WIDTH = 24 };

void text_table_init(struct text_table *table, const struct console *console)
{
    *table = (struct text_table){0};
    if (console_is_terminal(console))
        table->screen_width = (unsigned)max_u64(os_terminal_width(1), LEAST_NAME_WIDTH);
}

void text_table_free(struct text_table *table)
{
    arena_free(&table->texts);
}

/* A name with an underscore is headed by its two halves, one over the other, to keep the table narrow. */
static struct td_text heading_of(const char *name, bool upper)
{
    const char *bar = strchr(name, '_');
    if (upper)
        return td_text_make(name, bar ? (size_t)(bar - name) : 0);
    return bar ? td_text_make(bar + 1, strlen(bar + 1)) : td_text_make(name, strlen(name));
}

void text_table_add(struct text_table *table, struct text_column column)
{
    column.width = (int)max_u64(heading_of(column.name, true).size, heading_of(column.name, false).size);
    if (table->count < COUNT_OF(table->columns))
        table->columns[table->count++] = column;
}

void text_table_measure(struct text_table *table, const struct td_text *cells)
{
    for (size_t i = 0; i < table->count; i++) {
        uint64_t width = min_u64(cells[i].size, table->screen_width ? INT16_MAX : MAX_PADDED_WIDTH);
        table->columns[i].width = (int)max_u64((uint64_t)table->columns[i].width, width);
    }
    arena_reset(&table->texts);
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
void text_table_fit(struct text_table *table)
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

static struct td_text fit_cell(struct text_table *table, const struct text_column *column,
                               struct td_text cell)
{
    if (!table->screen_width || cell.size <= (unsigned)column->width)
        return cell;
    return column->sort == CELL_SYMBOL ? shorten_symbol(&table->texts, cell, (unsigned)column->width)
                                       : shorten_from_start(&table->texts, cell, (unsigned)column->width);
}

/* No line ends in spaces. */
void text_table_print_row(struct text_table *table, struct console *console, const struct td_text *cells,
                          const char *attributes)
{
    int owed = table->indent;
    console_set_color(console, attributes);
    for (size_t i = 0; i < table->count; i++) {
        const struct text_column *column = &table->columns[i];
        struct td_text cell = fit_cell(table, column, cells[i]);
        int padding = column->width - (int)min_u64(cell.size, (uint64_t)column->width);
        owed += gap_before(table, i) + (column->sort == CELL_NUMBER ? padding : 0);
        if (cell.size) {
            console_print(console, "%*s", owed, "");
            console_print_name(console, &cell);
            owed = 0;
        }
        owed += column->sort == CELL_NUMBER ? 0 : padding;
    }
    console_set_color(console, attributes ? "0" : NULL);
    console_print(console, "\n");
    arena_reset(&table->texts);
}

void text_table_print_headings(struct text_table *table, struct console *console)
{
    for (int line = 0; line < 2; line++) {
        struct td_text cells[TD_MAX_FIELDS];
        bool is_blank = true;
        for (size_t i = 0; i < table->count; i++) {
            cells[i] = heading_of(table->columns[i].name, line == 0);
            is_blank &= !cells[i].size;
        }
        if (!is_blank)
            text_table_print_row(table, console, cells, NULL);
    }
}

static void add_field(struct text_table *table, const struct td_kind *kind, unsigned index)
{
    const struct td_field *field = &kind->fields[index];
    enum cell_sort sort = field->type <= TD_FIELD_REAL    ? CELL_NUMBER
                          : field->type < TD_FIELD_TEXT   ? CELL_WORDS
                          : strstr(field->name, "symbol") ? CELL_SYMBOL
                                                          : CELL_PATH;
    bool stands_apart = sort != CELL_NUMBER || field->type == TD_FIELD_ADDRESS;
    text_table_add(table, (struct text_column){field->name, sort, stands_apart, .field = index});
}

void text_table_add_fields(struct text_table *table, const struct td_kind *kind, const char *const *wanted,
                           uint64_t usual)
{
    for (unsigned field = 0; !wanted && field < kind->field_count; field++) {
        if (usual & BIT(field))
            add_field(table, kind, field);
    }
    for (; wanted && *wanted; wanted++) {
        int field = td_kind_find_field(kind, *wanted);
        if (field >= 0)
            add_field(table, kind, (unsigned)field);
    }
}

static void spell_number(struct line *line, const struct td_field *field, union td_value value)
{
    if (field->type == TD_FIELD_FLAGS) {
        for (uint64_t left = value.number; left; left &= left - 1) {
            unsigned bit = (unsigned)__builtin_ctzll(left);
            const char *name = bit < field->name_count ? field->names[bit] : NULL;
            if (name)
                line_append(line, "%s%s", line->size ? "," : "", name);
            else
                line_append(line, "%sbit%u", line->size ? "," : "", bit);
        }
    } else if (field->type == TD_FIELD_NAME && value.number < field->name_count) {
        line_append(line, "%s", field->names[value.number]);
    } else if (field->type == TD_FIELD_REAL) {
        line_append(line,
                    strstr(field->name, "share")    ? "%.2f%%"
                    : strstr(field->name, "change") ? "%+.1f%%"
                                                    : "%.1f",
                    value.real);
    } else if (field->type == TD_FIELD_SIGNED) {
        line_append(line, strstr(field->name, "change") ? "%+" PRId64 : "%" PRId64, value.signed_number);
    } else {
        line_append(line, field->type == TD_FIELD_ADDRESS ? "0x%" PRIx64 : "%" PRIu64, value.number);
    }
}

static struct td_text spell_value(struct arena *arena, const struct td_field *field, union td_value value)
{
    struct line line;
    line.size = 0;
    if (field->type == TD_FIELD_TEXT)
        return strcmp(field->name, "dso") == 0 ? file_name_of(*value.text) : *value.text;
    if (field->type == TD_FIELD_IMAGE)
        return file_name_of(value.image->name);
    for (uint32_t i = 0; field->type == TD_FIELD_BYTES && i < value.text->size; i++)
        line_append(&line, "%02x", (uint8_t)value.text->data[i]);
    if (field->type != TD_FIELD_BYTES)
        spell_number(&line, field, value);
    const char *kept = arena_copy(arena, line.text, line.size);
    return kept ? td_text_make(kept, line.size) : td_text_make("?", 1);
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
