/* The fuzz targets. Each opens an input (see bundle.h) and uses it in one of a few dozen ways.
 *
 * A bundle with no recording is opened as a directory. Its file `code` is loaded at 0x1000, its file
 * `settings` has a KEY=VALUE on each line, and mappings find its files as well as testdata's programs. */
#ifndef FUZZ_TARGET_H
#define FUZZ_TARGET_H

#include <stddef.h>
#include <stdint.h>

struct fuzz_target;

/* "container", "spe", "etm", "pt" or "snapshot". NULL for any other name. */
const struct fuzz_target *fuzz_target_named(const char *name);

unsigned fuzz_way_count(void);

/* Returns how many items were checked. A broken rule aborts. */
uint64_t fuzz_target_run(const struct fuzz_target *target, const uint8_t *data, size_t size, unsigned way);

#endif
