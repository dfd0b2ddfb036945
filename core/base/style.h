/* How items are to be printed. */
#ifndef BASE_STYLE_H
#define BASE_STYLE_H

#include "base/common.h"
#include <tracedump/print.h>

enum output_format { FORMAT_TEXT = TD_PRINT_TEXT, FORMAT_JSONL = TD_PRINT_JSONL, FORMAT_CSV = TD_PRINT_CSV };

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

/* NULL when memory runs out. */
static inline struct td_printer *printer_for_style(const struct print_style *style)
{
    const struct td_print_options options = {sizeof options,
                                             (enum td_print_format)style->format,
                                             style->color,
                                             style->columns,
                                             style->format == FORMAT_CSV ? style->csv_levels
                                                                         : ~style->hidden_levels,
                                             NULL,
                                             style->mixes_streams};
    return td_printer_create(&options, NULL);
}

#endif
