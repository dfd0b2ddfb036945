/* What coverage needs to know of one binary, kept after its recording has closed: which code stands for which
 * line, which function it belongs to, and where it branches.
 *
 * When GCC optimises, it puts a mark in the line table where each statement begins, apart from the rows that
 * say whose line each instruction is. Marks stay in place when instructions are moved, so where a line has
 * any, they alone say how often it ran. */
#ifndef COVERAGE_CODE_MAP_H
#define COVERAGE_CODE_MAP_H

#include "base/arena.h"
#include "base/array.h"
#include "base/table.h"

#include <tracedump/code.h>

/* Paths and names, each kept once, so that equal ones are one pointer in all maps. Zero it to start. */
struct name_pool {
    struct table by_text;
    struct arena arena;
};

struct source_line {
    const char *file;
    uint32_t line;
};

/* A line that is listed. Everything else refers to it by its index in the map, where 0 is no line. */
struct map_line {
    struct table_key key;
    struct source_line source;
    uint32_t function; /* the nearest line, at or above this, that declares a function and not a lambda */
    uint16_t indent;   /* the column of its leftmost mark */
    bool has_mark, has_code;
    bool declares_function, declares_inlined_copy;
};

struct code_row {
    uint64_t offset;
    uint32_t size; /* only a mark can have none */
    uint32_t line, scope;
    uint16_t column;
    bool is_mark;
};

/* A function's own code, or an inlined copy. A unit's scope 0 stands for the code outside any function. */
struct code_scope {
    uint64_t entry;
    const char *name; /* NULL unless it has an entry, a name and a line */
    uint32_t size;
    uint32_t declared, called; /* lines */
    uint32_t caller;           /* the scope that it was inlined into, or 0 */
    uint32_t last_line;        /* the highest line number that has its code */
    bool is_part, is_lambda, has_inlined_copies;
};

/* An instruction that can pass control elsewhere. */
struct transfer {
    uint64_t offset, target;
    uint32_t line;
    uint8_t size;
    uint8_t sort; /* an enum td_code_sort */
};

/* Rows and transfers are in order of offset, and a scope comes after its caller. */
struct code_unit {
    ARRAY(struct code_row) rows;
    ARRAY(struct code_scope) scopes;
    ARRAY(struct transfer) transfers;
    bool is_optimized, has_marks;
};

/* Zero it to start. Its offsets are those of code_map_place. */
struct code_map {
    struct table lines;
    ARRAY(struct code_unit) units;
    uint64_t unread_bytes; /* code with lines, in which branches could not be looked for */
};

static inline struct map_line *code_map_line(const struct code_map *map, uint32_t index)
{
    return (struct map_line *)map->lines.entries + index;
}

/* Whether a line may be part of a scope's function. Macros and included files give it others too. */
static inline bool is_line_of(const struct code_map *map, const struct code_scope *scope, uint32_t line)
{
    struct source_line declared = code_map_line(map, scope->declared)->source,
                       source = code_map_line(map, line)->source;
    return scope->name && declared.file == source.file && declared.line <= source.line;
}

/* Turns a `dso_offset` into a number that is the same in every recording. It cannot fail, and returns true
 * only to suit counts_convert. */
bool code_map_place(const struct td_image *image, uint64_t dso_offset, uint64_t *place);

/* The map stays empty if the binary has no lines. False when memory runs out. */
bool code_map_read(struct code_map *map, const struct td_image *image, struct name_pool *names);
void code_map_free(struct code_map *map);
void name_pool_free(struct name_pool *names);

#endif
