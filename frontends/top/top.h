/* The hottest of whatever the keys name. top.c drives the report and sink.c counts the rows. order.c ranks
 * them, columns.c turns them into items, text.c lays those out, and baseline.c compares two sets of rows. */
#ifndef TOP_TOP_H
#define TOP_TOP_H

#include "figures.h"
#include "periods.h"
#include "report.h"
#include "table/text_table.h"
#include "top/sink.h"

enum column {
    COLUMN_COUNT,
    COLUMN_SHARE,
    COLUMN_MISSES,
    COLUMN_LATENCIES = COLUMN_MISSES + MISS_COUNT, /* a mean and a p99 for each */
    COLUMN_DATA = COLUMN_LATENCIES + 2 * LATENCY_COUNT,
    COLUMN_PROCESS,
    COLUMN_PC,
    COLUMN_LINE,
    COLUMN_SYMBOL,
    COLUMN_SYMBOL_OFFSET,
    COLUMN_DSO,
    COLUMN_DSO_OFFSET,
    COLUMN_DATA_SOURCES,
    COLUMN_FILE,
    COLUMN_LATENCY_SHARE,
    COLUMN_SYMBOL_START,
    COLUMNS, /* the other keys follow */
};

struct top {
    const struct options *options;
    struct arena arena;
    struct keys keys;
    struct keyed_kind row_kind;
    unsigned sort; /* a column. Against a baseline, it is the one that is compared */
    size_t files_begun;
    struct periods periods;
    bool looks_up_lines; /* for each row that it shows */
    struct top_sink sink;
    struct counted counted, baseline;
};

extern const struct td_kind top_kind, top_summary_kind, top_latency_kind, top_change_kind, top_baseline_kind;

static inline bool top_has_operations(const struct top *top)
{
    return top->sink.is_sampled && top->keys.kind->level != TD_LEVEL_BRANCH;
}

/* How many of `count` rows are to be shown. */
size_t top_limit(const struct top *top, size_t count);

/* What is counted, such as "records". */
const char *top_unit(const struct top *top);

/* order.c */

/* The indexes of the first `count` rows in the order asked for. NULL when memory runs out; else free it. */
uint32_t *top_first_rows(const struct top *top, size_t count);

/* An order that does not depend on how the rows were gathered. */
int compare_keys(const struct keys *keys, const struct row *a, const struct row *b);

/* columns.c */

/* False if the row has no such value, or the column is no measure. */
bool measure_value(const struct top *top, const struct tally *tally, unsigned column, union td_value *value);

/* A row as an item. It points into itself. Zero it to start, and free it with row_item_free. */
struct row_item {
    struct td_item item;
    union td_value values[TD_MAX_FIELDS];
    struct tally tally;
    struct td_text sources;
    char source_text[256];
};

/* Starts an item of a keyed kind with the row's key. */
void row_item_set_key(struct row_item *filled, const struct keyed_kind *kind, const struct keys *keys,
                      const struct row *row);
bool row_item_fill(struct row_item *filled, const struct top *top,
                   const struct row *row); /* false without memory */
void row_item_free(struct row_item *filled);

/* The field of the shared sample kind. */
const struct td_field *sample_field(enum td_sample_field field);

/* Rows in the order in which they are shown. */
struct listing {
    const struct top *top;
    const struct keyed_kind *kind;
    size_t count, all;
    const void *rows;
    bool (*fill)(const struct listing *listing, size_t index,
                 struct row_item *filled); /* false without memory */
};

/* Prints JSON Lines or CSV, after the basis. False when memory runs out. */
bool listing_print_items(const struct listing *listing, const struct basis *basis, struct console *console);
void top_print_summary_items(const struct top *top, struct console *console);

/* text.c */

/* Unless --fields chooses, it shows the `leading` columns, the keys, and the `trailing` ones, which are
 * masks. Of those it leaves out any that no row has and that were not asked for. False when memory runs out.
 */
bool listing_print_table(const struct listing *listing, uint64_t leading, uint64_t trailing,
                         struct console *console);
bool top_print_text(const struct listing *listing, const struct basis *basis, struct console *console);

/* baseline.c. False when memory runs out. */
bool top_print_changes(const struct top *top, const struct basis *basis, struct console *console);

#endif
