/* Names as a text table shows them. What is made lies in `arena`; without memory, a name stays as it was. */
#ifndef TABLE_NAMES_H
#define TABLE_NAMES_H

#include "base/arena.h"
#include "base/table.h"

#include <tracedump/item.h>

/* The last part of a path. */
struct td_text file_name_of(struct td_text path);

/* Leaves out what a compiler adds to the name of a function that it specialises or splits, as it may not do
 * in the next build. */
struct td_text without_clone_suffix(struct td_text symbol);

/* Notes each ending of a source file's path, so that files of one name can be told apart. */
void file_endings_add(struct table *endings, const struct td_text *file);

/* Puts ahead of a "name:line" as many of its file's folders as tell it from the other files. */
struct td_text line_with_folders(struct arena *arena, const struct table *endings, const struct td_text *file,
                                 struct td_text line);

/* Each gives at most `width` bytes, which must be 8 or more. A C++ name first loses what lies within its
 * brackets, from the deepest outward. */
struct td_text shorten_symbol(struct arena *arena, struct td_text symbol, unsigned width);
struct td_text shorten_from_start(struct arena *arena, struct td_text text, unsigned width);

#endif
