/* The code of a kernel module, made from its .ko.
 *
 * In the file, a branch to another section or to the kernel has no target yet. Each whose target is known
 * gets it here. Each of the others is cut out, so that a decoder finds no code there and picks the flow up
 * again from the trace. Operands that are not a branch's do not steer the flow, and stay as the file has
 * them. */
#ifndef PLACES_MODULE_CODE_H
#define PLACES_MODULE_CODE_H

#include "core/places/catalog.h"

/* Fills in `relocated`, for a module that was laid out. Needs the catalog's lock. */
void module_relocate(struct image *image);

#endif
