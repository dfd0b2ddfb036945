/* What a data address belongs to.
 *
 * A recording often has only the executable mappings, as perf records the others only with -d. But a loader
 * keeps a binary's segments at their linked distances, so its code says where its variables lie. That also
 * names .bss, which the kernel maps as anonymous memory. */
#ifndef PLACES_VARIABLES_H
#define PLACES_VARIABLES_H

#include "core/places/machine_map.h"

/* Addresses with one answer, and the moments for which that holds. */
struct data_region {
    uint64_t first, last, from, until;
    const struct td_image *mapping; /* or NULL */
    struct image *owner;            /* whose data symbols apply, or NULL */
    uint64_t shift;                 /* added to an address, it gives one as those symbols have it */
};

struct data_region machine_data_region(const struct machine *machine, struct moment moment, uint64_t address);

#endif
