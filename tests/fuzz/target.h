/* The fuzz targets. Each opens an input (see bundle.h) and uses it in one of a few dozen ways.
 *
 * A bundle with no recording is opened as a directory. Mappings find its files, and some names are special:
 * `code` is loaded at 0x1000, and `archive` is searched for binaries. Each line of `settings` is a KEY=VALUE,
 * each of `where` a condition, and each of `columns` a column to export. */
#ifndef FUZZ_TARGET_H
#define FUZZ_TARGET_H

#include <stddef.h>
#include <stdint.h>

struct fuzz_target;

/* NULL if there is none of that name. */
const struct fuzz_target *fuzz_target_named(const char *name);

unsigned fuzz_way_count(const struct fuzz_target *target);

/* Aborts if a rule is broken. Returns how many items, rows and bytes of output were checked. */
size_t fuzz_target_run(const struct fuzz_target *target, const uint8_t *data, size_t size, unsigned way);

#endif
