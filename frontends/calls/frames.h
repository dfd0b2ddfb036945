/* The functions that calls go to, numbered from 0, and kept after their recordings have closed. */
#ifndef CALLS_FRAMES_H
#define CALLS_FRAMES_H

#include "base/arena.h"
#include "base/table.h"
#include "figures.h"

#include <tracedump/tracedump.h>

#define NO_FRAME UINT32_MAX

struct call_frame {
    struct table_key key;
    struct td_text name; /* the symbol; else as in "libc.so.6+0x2a40", "[libc.so.6]" or "[unknown]" */
    struct td_text dso;  /* its data is NULL if it is not known */
    uint64_t start;    /* the symbol's offset in the binary; TD_NO_OFFSET without one, and for inlined code */
    uint32_t namesake; /* the first frame that has this name, in any binary */
    bool has_symbol;
};

/* What a `call` item says of its function. It means nothing once the recording has closed. */
struct frame_place {
    _Alignas(uint64_t) const struct td_text *symbol;
    _Alignas(uint64_t) const struct td_image *image;
    uint64_t entry; /* the symbol's offset; without one, the offset that was called; or TD_NO_OFFSET */
};

struct frame_alias {
    struct table_key key;
    uint32_t frame;
};

/* Zero it to start. */
struct call_frames {
    struct table list, by_name, by_place;
    struct arena arena;
};

static inline const struct call_frame *call_frames_at(const struct call_frames *frames, uint32_t frame)
{
    return (const struct call_frame *)frames->list.entries + frame;
}

/* These three give NO_FRAME when memory runs out. */
uint32_t call_frames_add_named(struct call_frames *frames, const char *name);
uint32_t call_frames_add_place(struct call_frames *frames, struct frame_place place, struct table_key key);

static inline uint32_t call_frames_find(struct call_frames *frames, struct frame_place place)
{
    struct table_key key = {(uintptr_t)place.image + (uintptr_t)place.symbol * GOLDEN_RATIO, place.entry};
    const struct frame_alias *alias = table_find(&frames->by_place, sizeof *alias, key);
    return LIKELY(alias) ? alias->frame : call_frames_add_place(frames, place, key);
}

/* Call it before a recording closes. */
void call_frames_forget_places(struct call_frames *frames);
void call_frames_free(struct call_frames *frames);

#endif
