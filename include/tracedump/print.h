/* Items as the program prints them: as text, JSON Lines or CSV. */
#ifndef TRACEDUMP_PRINT_H
#define TRACEDUMP_PRINT_H

#include <tracedump/tracedump.h>

#ifdef __cplusplus
extern "C" {
#endif

enum td_print_format { TD_PRINT_TEXT, TD_PRINT_JSONL, TD_PRINT_CSV };

struct td_print_options {
    size_t size;
    enum td_print_format format;
    bool color; /* for text, with a terminal's escape sequences */
    /* The fields to show, ending in NULL, or NULL for all. The list must outlast the printer. An item that
     * has no field of some name shows nothing for it. */
    const char *const *columns;
    uint32_t levels; /* td_level bits: other items give no line. 0 takes all, except in CSV, which needs it */
    const char *trace_format; /* for CSV without `columns`: this and `levels` decide which it has */
    bool mixes_streams;       /* as time order does, so that a packet's text must say whose it is */
};

/* A printer serves one reader, on one thread at a time. */
struct td_printer;

/* `options` may be NULL, for text.
 * Errors, with NULL: TD_BAD_CALL for a wrong size or format, or CSV without `levels`; TD_NO_MEMORY. */
TD_API struct td_printer *td_printer_create(const struct td_print_options *options, struct td_error *error);
TD_API void td_printer_free(struct td_printer *printer);

/* The names for CSV's header row, ending in NULL. For the other formats, the options' `columns`. */
TD_API const char *const *td_printer_columns(const struct td_printer *printer);

/* The item's line, with its newline and then a NUL. It is empty for an item of another level, and
 * lasts until the next call. Errors: NULL when memory runs out. */
TD_API const char *td_printer_line(struct td_printer *printer, const struct td_item *item);

/* Makes room for TD_OUTPUT_MAX_RESERVE bytes, as td_output_refill does. */
typedef void td_output_refiller(struct td_output *output);

/* The quick way, for a sink: appends each item's line to `output`. It keeps the text of items that have an
 * identity, so a printer that is used this way serves only one worker of one run.
 * Errors: false when memory runs out. */
TD_API bool td_printer_print(struct td_printer *printer, const struct td_item *items, size_t count,
                             struct td_output *output, td_output_refiller *refill);

#ifdef __cplusplus
}
#endif
#endif
