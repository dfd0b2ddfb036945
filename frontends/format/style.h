/* How items are to be printed. */
#ifndef FORMAT_STYLE_H
#define FORMAT_STYLE_H

#include "base/common.h"
#include <tracedump/tracedump.h>

enum output_format { FORMAT_TEXT, FORMAT_JSONL, FORMAT_CSV };

/* The levels whose items have the later members of the context, and those that show what ran. */
enum {
    EXECUTION_LEVELS = TD_LEVEL_BRANCH | TD_LEVEL_INSN | TD_LEVEL_RANGE | TD_LEVEL_SAMPLE,
    TRACKED_LEVELS = TD_LEVEL_RECORD | TD_LEVEL_ELEMENT | TD_LEVEL_EVENT | EXECUTION_LEVELS | TD_LEVEL_CALL |
                     TD_LEVEL_BACKTRACE,
};

struct print_style {
    enum output_format format;
    bool color;
    const char *const *columns; /* the fields to show, ending in NULL; NULL for all. CSV needs them. */
    uint32_t csv_levels;        /* the items that become rows */
    uint32_t hidden_levels;     /* those that are not printed at all */
    bool mixes_streams;         /* so a packet's line must say whose it is */
};

#endif
