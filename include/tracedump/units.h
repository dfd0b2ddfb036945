/* A binary's debug information, one compilation unit at a time: its line table and its functions. Unlike
 * items, which tell of the code that ran, this covers all of the code. */
#ifndef TRACEDUMP_UNITS_H
#define TRACEDUMP_UNITS_H

#include <tracedump/tracedump.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Texts last until the reader closes, and equal paths are one pointer. */
struct td_location {
    const struct td_text *file; /* the full path, or NULL if it is not stated */
    uint32_t line;              /* 0 if it is not stated */
};

/* A function's own code, or one copy of it that was inlined. */
struct td_scope {
    const char *name, *linkage_name; /* as in the source, and mangled; either may be NULL */
    struct td_location declared;
    struct td_location called;     /* where an inlined copy is called from */
    const struct td_scope *caller; /* what it was inlined into, or NULL */
    uint64_t entry;                /* the `dso_offset` at which it starts, or TD_NO_OFFSET */
    uint64_t size;                 /* of its code that lies side by side from `entry` on */
    bool is_lambda;
    bool is_part; /* the compiler split it off the function of this name, which calls it */
    /* The compiler says that it inlined the function. A copy that was left with no code has no scope. */
    bool has_inlined_copies;
};

/* A row of the line table. Several can share an offset; all of those but the last have no size. */
struct td_line_row {
    uint64_t dso_offset, size;
    struct td_location source;
    uint32_t column;
    bool is_statement;            /* a debugger would stop here for the line */
    const struct td_scope *scope; /* the innermost, or NULL */
};

struct td_unit {
    const struct td_line_row *rows; /* by address */
    size_t row_count;
    const struct td_scope *scopes; /* callers come first */
    size_t scope_count;
    bool is_optimized; /* as far as its debug information shows */
};

/* The unit lasts until it returns. It may call the library, and returns false to stop the walk. */
typedef bool td_unit_visitor(void *context, const struct td_unit *unit);

/* Visits each unit that has code. There are none if the binary or its debug information is missing, and
 * td_reader_warning tells of any that cannot be read. Code that the linker dropped is left out.
 * Errors: TD_NO_MEMORY, TD_STOPPED. */
TD_API enum td_status td_image_walk_units(const struct td_image *image, td_unit_visitor *visit, void *context,
                                          struct td_error *error);

#ifdef __cplusplus
}
#endif
#endif
