/* A flame graph as one SVG file, with no script and no reference to anything else. */
#ifndef CALLS_FLAME_H
#define CALLS_FLAME_H

#include "basis.h"
#include "calls/tree.h"

/* The tree must be finished, and have some weight. False when memory runs out. */
bool write_flame(const struct call_tree *tree, const struct options *options, const struct basis *basis,
                 struct console *console);

#endif
