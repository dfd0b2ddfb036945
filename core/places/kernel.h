/* The kernel's code and symbols.
 *
 * The kernel patches itself and moves at each boot, so no one file describes it. Code comes from kcore, a
 * copy of its memory, if there is one, and else from vmlinux and the modules' files as they were linked.
 * Symbols come from kallsyms or vmlinux. The kernel's mapping names an anchor symbol, such as _text, whose
 * recorded address ties each of those to the boot that was traced. All of it is loaded on first use, into the
 * catalog. */
#ifndef PLACES_KERNEL_H
#define PLACES_KERNEL_H

#include "core/places/catalog.h"

/* Finds kcore, once. This and the next three need the catalog's lock. */
void kernel_load(struct catalog *catalog);
void kernel_add_symbols(struct image *image, struct image_symbols *symbols);

/* Adds a module's symbols at their addresses in the recorded boot. False if kallsyms has none. */
bool kernel_add_module_kallsyms(const struct image *image, struct symbols *symbols);

/* Where a function lay that modules can call, or 0. The kernel's file stage must be loaded. */
uint64_t kernel_export_address(struct catalog *catalog, const char *name);

/* Whether kcore has the code of an image of the kernel's kinds. Needs the lock, and kernel_load first. */
bool kernel_kcore_holds(const struct image *image);

/* image_code, for a loaded image of one of the kernel's kinds. */
bool kernel_code(const struct image *image, uint64_t offset, struct code_file *code);

/* Where the kernel lay, going by `kallsyms`, kcore_dir or `vmlinux`. False if none was given. */
bool kernel_given_extent(struct catalog *catalog, struct td_span *extent);

void kernel_free(struct kernel *kernel);

#endif
