/* The binaries of a profile's recordings: telling them apart, choosing among them, and naming their files. */
#ifndef PROFILE_BINARIES_H
#define PROFILE_BINARIES_H

#include "base/arena.h"
#include "profile/counts.h"

/* Keyed by its build-id, or else by its path. */
struct binary {
    struct table_key key;
    const char *name, *build_id; /* the latter may be NULL */
    const char *file_name;       /* for its profiles; safe in any directory, and its own */
    uint64_t weight;
    bool is_named;     /* by --binary, if that was given */
    bool lacks_places; /* the format's, for want of the file */
    bool has_strays;   /* places that its file does not have */
    bool lacks_code;   /* which its samples need */
    struct counts counts;
};

/* Zero it to start. */
struct binaries {
    struct table table;
    struct arena arena;
};

/* `wanted` is --binary, or NULL. The pointer lasts until the next call, and is NULL when memory runs out. */
struct binary *binaries_add(struct binaries *binaries, const struct td_image *image, const char *wanted);

/* Puts first those that ran and were asked for, the heaviest leading, and returns how many they are. None can
 * be added afterwards. */
size_t binaries_choose(struct binaries *binaries);

/* Says why `chosen` binaries, rather than one, are no answer. */
void binaries_complain_of_choice(const struct binaries *binaries, size_t chosen, const char *wanted);

/* Sets `file_name` in the first `chosen`. False when memory runs out. */
bool binaries_name_files(struct binaries *binaries, size_t chosen);

void binaries_free(struct binaries *binaries);

#endif
