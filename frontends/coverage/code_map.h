/* What coverage needs to know of one binary, kept after its recording has closed: which code stands for which
 * line, where functions are entered, and where the conditional branches are.
 *
 * A compiler scatters a line over many places. Those that run one after the other belong to one execution of
 * it, so the highest count among them holds. Those that it copied, by inlining, unrolling or instantiating a
 * template, are executions of their own, and add up. Each place therefore has the number of its copy. */
#ifndef COVERAGE_CODE_MAP_H
#define COVERAGE_CODE_MAP_H

#include "base/arena.h"
#include "base/array.h"
#include "base/table.h"

#include <tracedump/tracedump.h>

/* Paths and names, each kept once, so that equal ones are one pointer in all maps. Zero it to start. */
struct name_pool {
    struct table by_text;
    struct arena arena;
};

struct source_line {
    const char *file;
    uint32_t line;
};

enum probe_role {
    PROBE_CODE,      /* some of the line's code */
    PROBE_STATEMENT, /* the start of a statement, from a compiler that marks each one and each copy of it */
    PROBE_STRAY,     /* other code from such a compiler, which may have moved it out of its statement */
};

/* Code whose count says how often a line ran. */
struct probe {
    uint64_t offset;
    struct source_line source;
    uint32_t size; /* 0: only the instruction at `offset` */
    uint32_t copy;
    uint32_t function; /* the index plus one of the function copy that has both the code and the line */
    uint16_t column;   /* of a statement, which tells those of one line apart */
    uint8_t role;
};

/* A function's own code, or an inlined copy. */
struct function_copy {
    uint64_t entry, size;
    const char *name;
    struct source_line declared;
    uint32_t last_line; /* that has its code */
    bool is_inlined, is_part, is_lambda;
};

struct conditional {
    uint64_t offset;
    struct source_line source;
    uint32_t size;
};

/* Zero it to start. Its offsets are those of code_map_place. */
struct code_map {
    ARRAY(struct probe) probes;
    ARRAY(struct function_copy) functions;
    ARRAY(struct conditional) conditionals;
    uint64_t unread_bytes; /* code with lines, in which branches could not be looked for */
};

/* A `dso_offset` as the same number in every recording. It is always true. */
bool code_map_place(const struct td_image *image, uint64_t dso_offset, uint64_t *place);

/* The map stays empty if the binary has no lines. False when memory runs out. */
bool code_map_read(struct code_map *map, const struct td_image *image, struct name_pool *names);
void code_map_free(struct code_map *map);
void name_pool_free(struct name_pool *names);

#endif
