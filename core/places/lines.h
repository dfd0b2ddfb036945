/* Source lines from DWARF, through libdw. Only one thread may use a table at a time. */
#ifndef PLACES_LINES_H
#define PLACES_LINES_H

#include "base/common.h"

struct lines;

/* NULL if the file has no usable DWARF. */
struct lines *lines_open(const char *path);
void lines_close(struct lines *lines);

/* The source file's path, or NULL. */
const char *lines_find(struct lines *lines, uint64_t address, int *line);

#endif
