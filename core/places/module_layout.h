/* Where the code of a kernel module lay.
 *
 * A .ko is not linked: each of its sections starts at 0, and the recording gives only the start of the whole.
 * The kernel puts the code sections there in the order of their headers, leaving out those that it frees
 * after initialisation. On Arm it also enlarges some, by amounts that differ between its versions. So a
 * section is placed by one of its symbols, where kallsyms or simpleperf gives that symbol's address, and
 * otherwise by the kernel's rule, but only if every possible enlargement leads to the same address. */
#ifndef PLACES_MODULE_LAYOUT_H
#define PLACES_MODULE_LAYOUT_H

#include "core/places/catalog.h"

/* Fills in the segments and placed sections of a module that has its file. Needs the catalog's lock. */
void module_lay_out(struct image *image);

#endif
