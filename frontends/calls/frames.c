#include "calls/frames.h"

#include "base/os.h"

#include <inttypes.h>

static struct td_text keep(struct call_frames *frames, struct td_text text)
{
    text.data = arena_copy(&frames->arena, text.data, text.size);
    return text;
}

static uint32_t add(struct call_frames *frames, struct td_text name, const struct td_text *dso,
                    bool has_symbol, uint64_t start)
{
    struct table_key name_key = table_key_of(name.data, name.size), key = name_key;
    key.a += dso ? table_key_of(dso->data, dso->size).a : 0;
    key.b += start;
    struct call_frame *frame = table_find_or_add(&frames->list, sizeof *frame, key);
    struct frame_alias *first = table_find(&frames->by_name, sizeof *first, name_key);
    if (!frame)
        return NO_FRAME;
    uint32_t number = (uint32_t)(frame - call_frames_at(frames, 0));
    if (frame->name.data)
        return number;
    if (!first && (first = table_add(&frames->by_name, sizeof *first, name_key)))
        first->frame = number;
    *frame = (struct call_frame){key,
                                 keep(frames, name),
                                 dso ? keep(frames, *dso) : (struct td_text){0},
                                 start,
                                 first ? first->frame : NO_FRAME,
                                 has_symbol};
    return first && frame->name.data && (!dso || frame->dso.data) ? number : NO_FRAME;
}

uint32_t call_frames_add_named(struct call_frames *frames, const char *name)
{
    return add(frames, td_text_make(name, strlen(name)), NULL, false, TD_NO_OFFSET);
}

/* NULL when memory runs out. */
static const char *name_without_symbol(struct arena *arena, struct frame_place place)
{
    const char *path =
        place.image ? arena_copy(arena, place.image->name.data, place.image->name.size) : "unknown";
    const char *file = path ? os_file_name(path) : NULL;
    if (file && place.image && place.entry != TD_NO_OFFSET)
        return arena_format(arena, "%s+0x%" PRIx64, file, place.entry);
    return !file || *file == '[' ? file : arena_format(arena, "[%s]", file);
}

uint32_t call_frames_add_place(struct call_frames *frames, struct frame_place place, struct table_key key)
{
    const char *made = place.symbol ? "" : name_without_symbol(&frames->arena, place);
    struct frame_alias *alias = made ? table_add(&frames->by_place, sizeof *alias, key) : NULL;
    if (!alias)
        return NO_FRAME;
    return alias->frame = add(frames, place.symbol ? *place.symbol : td_text_make(made, strlen(made)),
                              place.image ? &place.image->name : NULL, place.symbol,
                              place.symbol ? place.entry : TD_NO_OFFSET);
}

void call_frames_forget_places(struct call_frames *frames)
{
    table_free(&frames->by_place);
    frames->by_place = (struct table){0};
}

void call_frames_free(struct call_frames *frames)
{
    table_free(&frames->list);
    table_free(&frames->by_name);
    table_free(&frames->by_place);
    arena_free(&frames->arena);
}
