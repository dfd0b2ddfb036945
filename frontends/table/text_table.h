/* A table for people. Add its columns, measure every row, fit it, and then print the headings and the rows.
 * At a terminal, long names are shortened until it fits the screen. */
#ifndef TABLE_TEXT_TABLE_H
#define TABLE_TEXT_TABLE_H

#include "console.h"

/* Numbers stand to the right, and the rest to the left. The last two sorts can be shortened. */
enum cell_sort { CELL_NUMBER, CELL_WORDS, CELL_PATH, CELL_SYMBOL };

struct text_column {
    const char *name;
    enum cell_sort sort;
    bool stands_apart; /* by two spaces, not one */
    unsigned field;    /* the caller's own number for it */
    int width;
};

struct text_table {
    struct text_column columns[TD_MAX_FIELDS];
    size_t count;
    int indent;
    unsigned screen_width; /* 0 unless it goes to a terminal */
    struct arena texts;    /* for a row's cells; emptied when the row has been measured or printed */
};

void text_table_init(struct text_table *table, const struct console *console);
void text_table_free(struct text_table *table);

/* Columns past the last place are dropped. */
void text_table_add(struct text_table *table, struct text_column column);

/* `cells` has one text for each column. `attributes`, unless NULL, colour the row. */
void text_table_measure(struct text_table *table, const struct td_text *cells);
void text_table_fit(struct text_table *table);
void text_table_print_headings(struct text_table *table, struct console *console);
void text_table_print_row(struct text_table *table, struct console *console, const struct td_text *cells,
                          const char *attributes);

/* How many characters lie to the left of a column. */
int text_table_margin(const struct text_table *table, size_t column);

/* For tables whose rows are items. This adds the kind's fields that `wanted` names or, if it is NULL, those
 * in `usual`, a mask. */
void text_table_add_fields(struct text_table *table, const struct td_kind *kind, const char *const *wanted,
                           uint64_t usual);

/* Spells the item's value for each column, or gives `blank`. A binary shows as its file's name. */
void text_table_spell(struct text_table *table, const struct td_item *item, const char *blank,
                      struct td_text *cells);

#endif
