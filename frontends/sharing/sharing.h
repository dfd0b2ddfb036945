/* Cache lines that one thread writes and another uses. gather.c sums the accesses, lines.c finds the lines
 * and verdict.c judges each. items.c turns them into items, and text.c lays those out. */
#ifndef SHARING_SHARING_H
#define SHARING_SHARING_H

#include "periods.h"
#include "report.h"
#include "sharing/lines.h"

/* Both kinds have this run of fields. */
enum cost_field {
    COST_CYCLES,
    COST_TRANSFERS,
    COST_TRANSFER_CYCLES,
    COST_LOADS,
    COST_STORES,
    COST_ATOMICS,
    COST_FIELDS
};

enum line_field {
    LINE_COST,
    LINE_LATENCY_SHARE = LINE_COST + COST_FIELDS,
    LINE_FALSE_SHARE,
    LINE_THREADS,
    LINE_DATA,
    LINE_PHYSICAL,
    LINE_PROCESS,
    LINE_SHARING,
    LINE_DOUBTS,
    LINE_CPUS,
    LINE_VARIABLE,
    LINE_VARIABLES = LINE_VARIABLE + TD_VARIABLE_MAPPING + 1,
    LINE_FIELDS,
};

enum access_field {
    ACCESS_DATA,
    ACCESS_OFFSET,
    ACCESS_SIZE,
    ACCESS_SHARING,
    ACCESS_VARIABLE,
    ACCESS_PID = ACCESS_VARIABLE + TD_VARIABLE_MAPPING + 1,
    ACCESS_TID,
    ACCESS_COMM,
    ACCESS_CPUS,
    ACCESS_COST,
    ACCESS_PC = ACCESS_COST + COST_FIELDS,
    ACCESS_SYMBOL,
    ACCESS_SYMBOL_OFFSET,
    ACCESS_SOURCE,
    ACCESS_TEXT,
    ACCESS_DSO,
    ACCESS_DSO_OFFSET,
    ACCESS_FILE,
    ACCESS_FIELDS,
};

struct sharing {
    const struct options *options;
    enum line_field sort;
    struct periods periods;
    struct access_gathering gathering;
    struct shared_lines lines;
    struct table instructions; /* the texts of those that were shown */
    struct arena arena;        /* holds those */
    struct arena row_texts;    /* of the items in hand */
    bool exhausted;
};

extern const struct td_kind sharing_line_kind, sharing_access_kind, sharing_summary_kind;

/* An item that points into itself, and into `row_texts`. */
struct sharing_item {
    struct td_item item;
    union td_value values[ACCESS_FIELDS];
};

void fill_line_item(struct sharing_item *filled, struct sharing *sharing, const struct shared_line *line);

/* Fills in the row that starts at a line's `first` use, and returns where the next starts. */
size_t fill_access_item(struct sharing_item *filled, struct sharing *sharing, const struct shared_line *line,
                        size_t first);

/* Each prints the first `count` lines. */
void sharing_print_items(struct sharing *sharing, const struct basis *basis, struct console *console,
                         size_t count);
void sharing_print_text(struct sharing *sharing, const struct basis *basis, struct console *console,
                        size_t count);

/* Says what the recording lacks for a whole answer. Without a console it goes to standard error. */
void sharing_print_lacks(const struct sharing *sharing, struct console *console);

#endif
