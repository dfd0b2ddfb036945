/* An address space through time. Nothing is ever taken out: a later mapping hides an earlier one.
 *
 * The ends of all its mappings cut the space into cells. A segment tree over the cells lists each mapping in
 * a few nodes, in time order, so a look-up is one binary search in each node from a leaf to the root. */
#ifndef PLACES_SPACES_H
#define PLACES_SPACES_H

#include "core/places/region.h"

struct mapping {
    uint64_t time;
    uint64_t first, last;
    uint64_t offset;      /* of `first`, in the image or, for a patch, in the catalog's patch file */
    struct image *image;  /* NULL for a patch, and where something was taken away */
    uint64_t file_offset; /* of its record */
    uint32_t record_type;
    bool is_data; /* not executable */
};

static inline struct td_span span_of(uint64_t start, uint64_t size)
{
    return (struct td_span){start, add_saturating(start, size - 1)};
}

static inline struct mapping mapping_of(uint64_t start, uint64_t size)
{
    return (struct mapping){.first = start, .last = span_of(start, size).last, .file_offset = TD_NO_OFFSET};
}

static inline struct td_span span_around(struct td_span a, struct td_span b)
{
    return (struct td_span){min_u64(a.first, b.first), max_u64(a.last, b.last)};
}

/* What a space has from a fork. */
struct ancestry {
    const struct space *parent;
    size_t inherited; /* how many mappings the parent had then */
    /* A short cut through a long line of forks: `distance` generations up to `far` map only `passed`. */
    const struct space *far;
    size_t distance;
    struct td_span passed;
};

/* A zeroed space is empty. */
struct space {
    ARRAY(struct mapping) mappings; /* in time order */
    struct td_span extent;          /* of them all */
    struct ancestry ancestry;

    uint64_t *cells; /* where each starts */
    size_t cell_count;
    uint32_t *list_ends; /* in `lists`, for each node */
    uint32_t *lists;
};

/* False when memory runs out. */
bool space_add(struct space *space, struct mapping mapping);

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
