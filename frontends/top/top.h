/* The hottest places. top.c gathers the rows, columns.c turns them into items, and text.c lays them out. */
#ifndef TOP_TOP_H
#define TOP_TOP_H

#include "base/array.h"
#include "base/table.h"
#include "periods.h"
#include "report.h"
#include "top/tally.h"

enum top_key { KEY_SYMBOL, KEY_PC, KEY_LINE, KEY_DSO, KEY_DATA, KEY_COUNT };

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
    COLUMNS,
};

/* What a row is about. What its key leaves out, or what is not known, is NULL or has its flag clear. */
struct subject {
    const struct td_text *dso, *symbol, *line, *file;
    const char *build_id;
    uint64_t address; /* a cache line, or the lowest address at which the instruction ran */
    uint64_t dso_offset, symbol_offset;
    int32_t pid;
    bool has_address, has_pid;
};

struct row {
    struct table_key key;
    struct subject subject;
    struct tally tally;
};

enum { HISTOGRAM_SIZE = 17 };

/* All are weights. */
struct totals {
    uint64_t all, in_rows, with_dso, with_symbol;
    uint64_t ops[TD_OP_COUNT];
    uint64_t
        histogram[HISTOGRAM_SIZE]; /* total latencies, by how many bits they need; the last has the rest */
};

struct top {
    const struct options *options;
    enum top_key key;
    enum column sort;
    bool is_sampled; /* else it counts every instruction */
    size_t files_begun;
    struct periods periods;
    ARRAY(uint64_t) weights; /* of one sample, for each stream of the recording in hand */
    bool is_weighted;        /* not all samples count for 1 */
    struct totals totals;
    struct table rows;
    struct arena arena;
    bool exhausted;
};

extern const struct td_kind top_kind, top_summary_kind, top_latency_kind;

/* A row as an item of top_kind. It points into itself. */
struct row_item {
    struct td_item item;
    union td_value values[COLUMNS];
    struct td_text sources;
    char source_text[256];
};

void row_item_fill(struct row_item *filled, const struct top *top, const struct row *row);

/* The rows in the order asked for, or NULL when memory runs out. The caller frees the array. */
const struct row **top_sorted_rows(const struct top *top);

/* The field of the shared sample kind. */
const struct td_field *sample_field(enum td_sample_field field);

/* The least latency that a place in the histogram stands for. */
static inline uint64_t histogram_start(size_t index)
{
    return BIT(index) >> 1;
}

static inline double percentage(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

void top_print_items(const struct top *top, const struct basis *basis, struct console *console,
                     const struct row *const *rows, size_t count);
void top_print_text(const struct top *top, const struct basis *basis, struct console *console,
                    const struct row *const *rows, size_t count);

#endif
