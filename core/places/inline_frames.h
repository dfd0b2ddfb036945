/* The functions of one compilation unit, each with the calls that were inlined into it, by address. */
#ifndef PLACES_INLINE_FRAMES_H
#define PLACES_INLINE_FRAMES_H

#include "core/places/dwarf_file.h"
#include "core/places/overlay.h"

struct frame {
    Dwarf_Die entry;
    uint32_t caller; /* the index plus one of the frame that it was inlined into, or 0 */
    uint32_t outermost_call;
    /* For the user to fill in when first needed. */
    uint32_t call_line;
    const struct td_text *function, *call_file;
};

/* Zero it to start. */
struct frames {
    ARRAY(struct frame) list;
    struct overlay innermost;
};

/* False when memory runs out. */
bool frames_read(struct frames *frames, const struct dwarf_file *file, Dwarf_Die *unit);
void frames_free(struct frames *frames);

/* Each is NULL if there is none. */
struct frame *frames_innermost(const struct frames *frames, uint64_t address);
struct frame *frames_caller(const struct frames *frames, const struct frame *frame);

/* Of an inlined frame's chain, the one that was inlined straight into a function that is not inlined. */
static inline struct frame *frames_outermost_call(const struct frames *frames, const struct frame *frame)
{
    return &frames->list.items[frame->outermost_call];
}

/* The function's mangled name if it has one, and otherwise its plain name. May be NULL. */
const char *frame_function(struct frame *frame);

#endif
