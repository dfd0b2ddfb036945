/* Standard output or the -o file. A failed write is remembered, and reported on closing. */
#ifndef FRONTENDS_CONSOLE_H
#define FRONTENDS_CONSOLE_H

#include "complain.h"
#include "options.h"

struct console;

/* A file is opened at the first write. With `atomic`, it replaces any of its name only once it is whole.
 * NULL after a complaint. */
struct console *console_create(const struct options *options, bool atomic);

/* Unless `keep` is set, an atomic file is thrown away. False after a complaint. */
bool console_close(struct console *console, bool keep);

/* False once writing has failed, or the reader of a pipe has gone. */
bool console_write(struct console *console, const char *data, size_t size);
bool console_stopped(const struct console *console);
bool console_is_terminal(const struct console *console);
enum output_format console_format(const struct console *console);

void console_print_items(struct console *console, const struct td_item *items, size_t count);

static inline void console_print_item(struct console *console, struct td_item item)
{
    console_print_items(console, &item, 1);
}

/* The text goes out as it is: pass names from a file through console_print_name. */
void console_print(struct console *console, const char *format, ...) PRINTF_LIKE(2);
void console_print_name(struct console *console, const struct td_text *name);
void console_append(struct console *console, const char *data, size_t size);
void console_print_colored(struct console *console, const char *attributes, const char *text);

/* Colours what follows, until the attributes "0". NULL changes nothing. */
void console_set_color(struct console *console, const char *attributes);

/* Gives room for TD_OUTPUT_MAX_RESERVE bytes, and takes back the end of what was put there. */
char *console_reserve(struct console *console);
void console_commit(struct console *console, char *end);

/* Gives CSV its header row from this kind's fields. Call it before the first item. */
void console_begin_table(struct console *console, const struct td_kind *kind);

/* The same for rows of several kinds, all of one level. The list ends in NULL. */
void console_begin_tables(struct console *console, const struct td_kind *const *kinds);
void console_print_row(struct console *console, const char *const *columns);

/* Sends what follows to another file. */
void console_switch_file(struct console *console, const char *path);

#endif
