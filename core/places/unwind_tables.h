/* What .eh_frame says of a binary, stripped or not: the bounds of its functions, and where a C++ or Rust
 * exception enters one that it passes through. The unwinder finds that by the address of the call that the
 * exception comes out of. Addresses are as linked. */
#ifndef PLACES_UNWIND_TABLES_H
#define PLACES_UNWIND_TABLES_H

#include "base/array.h"

struct unwind_range {
    uint64_t begin, end;
    bool is_part; /* it starts with a frame set up, so nothing calls it */
};

struct call_site {
    uint64_t begin, end, landing_pad;
};

struct unwind_tables {
    ARRAY(struct unwind_range) ranges;
    ARRAY(struct call_site) sites;
};

/* Damaged tables give what can be read of them. False when memory runs out. */
bool unwind_tables_read(struct unwind_tables *tables, const char *path);
void unwind_tables_free(struct unwind_tables *tables);

/* NULL if none holds the address. A PLT has none, since it is no one function. */
const struct unwind_range *unwind_tables_find_range(const struct unwind_tables *tables, uint64_t address);

/* 0 if an exception from a call at the address lands nowhere. */
uint64_t unwind_tables_find_landing_pad(const struct unwind_tables *tables, uint64_t address);

#endif
