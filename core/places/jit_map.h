/* The names of generated code, from a process's perf-PID.map.
 *
 * A JIT compiler frees code and puts other code at the same addresses, and its map does not say when. So an
 * address has a name only if all the lines that cover it agree. The same goes for memory that came with a
 * fork, which the maps of both the parent and the child can describe. */
#ifndef PLACES_JIT_MAP_H
#define PLACES_JIT_MAP_H

#include "core/places/catalog.h"

/* Needs the catalog's lock. */
void jit_add_symbols(struct image *image, struct image_symbols *symbols);

/* Cuts the symbols of a table that is not yet finished into parts that do not overlap. */
void jit_separate_overlaps(struct symbols *symbols);

/* NULL if no line has the address or, after a warning, if the lines disagree. The symbols must be loaded. */
struct symbol *jit_find_symbol(struct image *image, uint64_t address);

#endif
