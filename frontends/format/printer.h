/* Items as text, JSON Lines or CSV. Each kind is compiled to a short program on first sight. */
#ifndef FORMAT_PRINTER_H
#define FORMAT_PRINTER_H

#include "format/style.h"

/* One for each thread. The style, and each kind printed, must outlast it. NULL when memory runs out. */
struct printer *printer_create(const struct print_style *style);
void printer_free(struct printer *printer);

/* Makes room for TD_OUTPUT_MAX_RESERVE bytes, as td_output_refill does. */
typedef void output_refiller(struct td_output *output);

/* False when memory runs out. */
bool printer_print(struct printer *printer, const struct td_item *items, size_t count,
                   struct td_output *output, output_refiller *refill);

#endif
