/* Address ranges that may overlap, where each hides the parts that it covers of those added before it. */
#ifndef PLACES_OVERLAY_H
#define PLACES_OVERLAY_H

#include "base/array.h"

struct overlay_range {
    uint64_t start, end; /* the end is not included */
    uint32_t order;
    uint32_t value;
};

/* A zeroed overlay is empty; free(overlay.ranges.items) releases it. */
struct overlay {
    ARRAY(struct overlay_range) ranges;
};

/* These two are false when memory runs out. */
bool overlay_add(struct overlay *overlay, uint64_t start, uint64_t end, uint32_t value);

/* Leaves only the parts that show, in the order of their addresses. Call it after the last overlay_add. */
bool overlay_flatten(struct overlay *overlay);

/* NULL where there is none. */
const struct overlay_range *overlay_find(const struct overlay *overlay, uint64_t address);

#endif
