/* Finding the files that stand for an image. docs/binaries.md gives the order. Callers hold the catalog's
 * lock, and the results last as long as the catalog. */
#ifndef PLACES_SEARCH_H
#define PLACES_SEARCH_H

#include "core/places/catalog.h"

struct finding {
    const char *path;   /* NULL if there is none */
    const char *origin; /* where that came from, which differs if it was unpacked */
    const struct file_facts *facts;
    const char *passed_over; /* says which file came close, or NULL */
};

/* The first file that is this image, or its debug file, and has the content. */
struct finding search_binary(struct image *image, enum content content);

/* The symbols of the file that has its .symtab, or NULL. They are read once, and kept in the image. */
Elf *search_symbol_table(struct image *image);

/* The file that holds the rest of a debug file's DWARF, or NULL. */
const char *search_supplement(struct image *image, const struct finding *debug_file);

/* The path that a perf-PID.map has, if it exists. NULL, after a warning, if two different ones could be it.
 */
const char *search_jit_map(struct catalog *catalog, const char *name);

/* Where perf's cache keeps a build-id: a directory or a file. A NULL `folder` is its index by id. */
const char *search_cache(struct catalog *catalog, const char *folder, const struct build_id *id);

/* The kallsyms of a cache that lies under one of `symdirs`, or in an archive. */
const char *search_archived_kallsyms(struct catalog *catalog, const struct build_id *id);

#endif
