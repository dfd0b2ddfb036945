/* Which columns an export has, and in what form each holds its values. */
#ifndef CORE_ARROW_LAYOUT_H
#define CORE_ARROW_LAYOUT_H

#include "base/arena.h"

#include <tracedump/tracedump.h>

enum column_form {
    FORM_INT64,
    FORM_UINT64,
    FORM_REAL,
    FORM_BOOL,
    FORM_TEXT,      /* 32-bit indexes into a dictionary */
    FORM_NAMES,     /* lists of strings */
    FORM_BYTES,     /* binary */
    FORM_ADDRESSES, /* lists of uint64 */
};

struct column_layout {
    const char *name;
    enum column_form form;
};

struct layout {
    struct arena arena;
    const struct td_kind *const *kinds; /* those whose items are rows; ends in NULL */
    uint32_t levels;                    /* of those kinds */
    struct column_layout *columns;
    size_t column_count;
};

/* `asked` is the caller's list of columns, or NULL. The reader's selection may be lost. Free the arena
 * whatever the result. */
enum td_status layout_init(struct layout *layout, struct td_reader *reader,
                           const struct td_selection *selection, const char *const *asked,
                           bool must_show_problems, struct td_error *error);

#endif
