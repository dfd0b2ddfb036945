/* Where a C++ or Rust exception enters a function that it passes through. The unwinder finds that in the
 * tables that .eh_frame points to, by the address of the call that the exception comes out of. */
#ifndef PLACES_LANDING_PADS_H
#define PLACES_LANDING_PADS_H

#include "base/array.h"

/* Addresses are as linked. */
struct call_site {
    uint64_t begin, end, landing_pad;
};

struct landing_pads {
    ARRAY(struct call_site) sites;
};

/* Damaged tables give what can be read of them. False when memory runs out. */
bool landing_pads_read(struct landing_pads *pads, const char *path);

/* 0 if an exception from a call at the address lands nowhere. */
uint64_t landing_pads_find(const struct landing_pads *pads, uint64_t address);

#endif
