/* Source lines and inline frames from DWARF, through libdw. Callers hold the catalog's lock.
 *
 * The file is read at the first look-up, and its units only if that needs them, as inline frames do. A line
 * table and a unit's frames are read when an address first falls in them, and each text is spelled once. */
#ifndef PLACES_LINES_H
#define PLACES_LINES_H

#include "core/places/catalog.h"

/* Each is NULL if it is not known. They last as long as the catalog. */
struct source_texts {
    const struct td_text *source, *file, *inlined;
};

/* NULL if the image has no DWARF. */
struct lines *lines_open(struct image *image);
void lines_close(struct lines *lines);

/* `flags` are td_select_flags. `symbol`, unless NULL, names the outermost frame. */
struct source_texts lines_find(struct lines *lines, uint64_t address, const struct td_text *symbol,
                               uint32_t flags);

struct inlined_call {
    const void *identity; /* tells it from other calls of the same function */
    const struct td_text *function;
    struct source_texts source; /* of the call */
};

/* The inlined calls that an address lies in, innermost first, and at most so many. Returns their number. */
size_t lines_find_calls(struct lines *lines, uint64_t address, struct inlined_call *calls, size_t most);

#endif
