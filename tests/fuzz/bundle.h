/* One input can hold several files: a recording, then for each other file "\n--- NAME\n" and its bytes. */
#ifndef FUZZ_BUNDLE_H
#define FUZZ_BUNDLE_H

#include "base/arena.h"

enum { BUNDLE_MAX_FILES = 16 };

struct bundle {
    const uint8_t *recording;
    size_t recording_size;
    const char *directory; /* a temporary one, with the other files */
    const char *paths[BUNDLE_MAX_FILES + 1];
    size_t file_count;
    struct arena arena;
};

void bundle_unpack(struct bundle *bundle, const uint8_t *data, size_t size);
void bundle_remove(struct bundle *bundle);

/* The recording as a file, which is written now, or else the directory. */
const char *bundle_recording_path(struct bundle *bundle);

/* Where the part that holds `at` ends: at the next file's marker, or at `end`. */
const uint8_t *bundle_part_end(const uint8_t *at, const uint8_t *end);

/* The path of that file, or NULL if the bundle has none. */
const char *bundle_find(const struct bundle *bundle, const char *name);

#endif
