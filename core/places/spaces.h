/* An address space through time. Nothing is ever taken out: a later mapping hides an earlier one.
 *
 * The ends of all its mappings cut the space into cells. A segment tree over the cells lists each mapping in
 * a few nodes, in time order, so a look-up is one binary search in each node from a leaf to the root. */
#ifndef PLACES_SPACES_H
#define PLACES_SPACES_H

#include "core/places/places.h"

struct mapping {
    uint64_t time;
    uint64_t first, last;
    uint64_t offset;      /* of `first`, in the image or, for a patch, in the scratch file */
    struct image *image;  /* NULL for a patch, and where something was taken away */
    uint64_t file_offset; /* of its record */
    uint32_t record_type;
};

/* A zeroed space is empty. */
struct space {
    ARRAY(struct mapping) mappings; /* in time order */
    const struct space *parent;
    size_t inherited; /* how many mappings the parent had at the fork */

    uint64_t *cells; /* where each starts */
    size_t cell_count;
    uint32_t *list_ends; /* in `lists`, for each node */
    uint32_t *lists;
};

/* Gives an empty space all that `parent` holds so far. */
void space_inherit(struct space *space, const struct space *parent);

/* Call it once every mapping is there. False when memory runs out. */
bool space_index(struct space *space);
void space_free(struct space *space);

/* The mapping at an address, or NULL. Narrows the addresses and times of `region` to those with the same
 * answer. */
const struct mapping *space_find(const struct space *space, uint64_t address, uint64_t time,
                                 struct region *region);

#endif
