/* Turns a word of flags into a list of their names.
 *
 * The names are plain strings, not indexes into a dictionary: DuckDB fails on such lists where many in a row
 * are empty, and pyarrow cannot read them back from a Parquet file of several row groups. A trace has few
 * distinct words, so each is spelled once and then copied. */
#ifndef CORE_ARROW_NAME_LISTS_H
#define CORE_ARROW_NAME_LISTS_H

#include "core/arrow/chunk.h"

enum { SPELLED_LIST_BITS = 8, SPELLED_NAMES = 16, SPELLED_BYTES = 192 };

struct flags {
    uint64_t word;
    const struct td_field *field;
};

struct spelled_list {
    struct flags flags;
    uint32_t count, size;
    int32_t ends[SPELLED_NAMES];
    char text[SPELLED_BYTES];
};

/* Zero it to start. */
struct name_lists {
    struct spelled_list spelled[1 << SPELLED_LIST_BITS];
};

/* Appends a list for each of up to 64 rows, empty unless the row's bit is set in `present`, and sets the
 * offset at which each ends. False when memory runs out. */
bool name_lists_append(struct name_lists *lists, struct chunk_column *column, const struct flags *rows,
                       size_t count, uint64_t present, int32_t *ends);

#endif
