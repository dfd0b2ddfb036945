/* A table for people, whose columns are fields of one kind of item. Every row is spelled twice, once to
 * measure the columns and once to print it, so that none is stored. At a terminal, long names are shortened
 * until the table fits the screen. */
#ifndef TABLE_TEXT_TABLE_H
#define TABLE_TEXT_TABLE_H

#include "console.h"

#include <locale.h>

/* Numbers stand to the right, and the rest to the left. The last two sorts can be shortened. */
enum cell_sort { CELL_NUMBER, CELL_WORDS, CELL_PATH, CELL_SYMBOL };

struct text_column {
    const char *name;
    enum cell_sort sort;
    bool stands_apart; /* by two spaces, not one */
    unsigned field;
    int width;
};

struct text_table {
    struct console *console;
    const struct td_kind *kind;
    struct text_column columns[TD_MAX_FIELDS];
    size_t count;
    int indent;
    unsigned screen_width; /* 0 unless it goes to a terminal */
    struct arena texts;    /* for the cells of the row in hand */
    locale_t unicode;      /* which knows how wide characters are; loaded for the first that is not ASCII */
};

/* Starts it with those of the kind's fields that `wanted` names, which is the list of --fields or NULL. False
 * if there are none, and the caller is to choose. */
bool text_table_init(struct text_table *table, struct console *console, const struct td_kind *kind,
                     const char *const *wanted);
void text_table_free(struct text_table *table);

/* Adds a column for each field in the mask. */
void text_table_add(struct text_table *table, uint64_t fields);

/* Spells the item's value for each column, or gives `blank`. A binary shows as its file's name. */
void text_table_spell(struct text_table *table, const struct td_item *item, const char *blank,
                      struct td_text *cells);

struct text_rows {
    size_t count;
    void *context;

    /* Gives one text for each column. False when memory runs out. */
    bool (*spell)(void *context, struct text_table *table, size_t row, struct td_text *cells);

    /* May be NULL. Prints what goes above the row that was just spelled, and returns its colour or NULL. */
    const char *(*introduce)(void *context, size_t row);
};

/* Prints the headings and the rows. False when memory runs out. */
bool text_table_print(struct text_table *table, struct text_rows rows);

/* How many characters lie to the left of a column, while the rows are printed. */
int text_table_margin(const struct text_table *table, size_t column);

#endif
