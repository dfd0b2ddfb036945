/* Fills an item's fields from bytes, by a string with one letter for each thing in them.
 *
 *   1 2 4 8  a number of so many bytes      i  a signed 32-bit number       x  step over a byte
 *   s  text to the end       z  text up to a NUL       S  counted text       L  a counted list of those
 *   b  bytes to the end      B  8 bytes                l  64-bit words to the end
 *   P T C t  the item's pid, tid, CPU or time          m n  bit 13 or 14 of the record's misc
 *   |  what follows may be missing */
#ifndef CORE_ITEMS_FIELD_LAYOUT_H
#define CORE_ITEMS_FIELD_LAYOUT_H

#include "core/job/job.h"

/* An item being filled, field by field. It has a context to itself. */
struct filler {
    struct job *job;
    struct td_item *item;
    struct td_context *context;
    unsigned field;
    uint16_t misc;
};

struct filler filler_emit(struct job *job, const struct td_kind *kind, const struct td_context *context);

/* What the bytes do not hold stays absent, and sets the cursor's `overrun`. */
void fill_layout(struct filler *filler, struct cursor *bytes, const char *layout);

/* Each sets the next field. */
void fill_number(struct filler *filler, uint64_t value);
void fill_text(struct filler *filler, struct string text);
void fill_bytes(struct filler *filler, const void *data, size_t size);
void fill_words(struct filler *filler, struct cursor words);

#endif
