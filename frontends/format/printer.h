/* Items as text, JSON Lines or CSV. Each kind is compiled to a short program on first sight. */
#ifndef FORMAT_PRINTER_H
#define FORMAT_PRINTER_H

#include "base/common.h"

#include <tracedump/tracedump.h>

enum output_format { FORMAT_TEXT, FORMAT_JSONL, FORMAT_CSV };

/* The levels whose items have the later members of the context, and those that show what ran. */
enum {
    EXECUTION_LEVELS = TD_LEVEL_BRANCH | TD_LEVEL_INSN | TD_LEVEL_RANGE | TD_LEVEL_SAMPLE,
    TRACKED_LEVELS = TD_LEVEL_RECORD | TD_LEVEL_ELEMENT | TD_LEVEL_EVENT | EXECUTION_LEVELS,
};

struct print_style {
    enum output_format format;
    bool color;
    const char *const *columns; /* the fields to show, ending in NULL; NULL for all. CSV needs them. */
    uint32_t csv_levels;        /* the items that become rows */
};

/* One for each thread. The style, and each kind printed, must outlast it. NULL when memory runs out. */
struct printer *printer_create(const struct print_style *style);
void printer_free(struct printer *printer);

/* Makes room for TD_OUTPUT_MAX_RESERVE bytes, as td_output_refill does. */
typedef void output_refiller(struct td_output *output);

/* False when memory runs out. */
bool printer_print(struct printer *printer, const struct td_item *items, size_t count,
                   struct td_output *output, output_refiller *refill);

#endif
