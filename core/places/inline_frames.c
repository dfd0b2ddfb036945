#include "core/places/inline_frames.h"

#include <dwarf.h>

/* Takes an entry that lies within `*frame`, which becomes the frame that its children lie within. */
static bool take_entry(struct frames *frames, const struct dwarf_file *file, Dwarf_Die *entry,
                       uint32_t *frame)
{
    int tag = dwarf_tag(entry);
    if (tag != DW_TAG_subprogram && (tag != DW_TAG_inlined_subroutine || !*frame))
        return true;
    uint32_t caller = tag == DW_TAG_subprogram ? 0 : *frame, index = (uint32_t)frames->list.count;
    bool has_code = false;
    Dwarf_Addr base, start, end;
    ptrdiff_t at = 0;
    if (dwarf_hasattr(entry, DW_AT_low_pc) || dwarf_hasattr(entry, DW_AT_ranges)) {
        while ((at = dwarf_ranges(entry, at, &base, &start, &end)) > 0) {
            if (!dwarf_file_has_code_at(file, start) || start >= end)
                continue;
            has_code = true;
            if (!overlay_add(&frames->innermost, start, end, index))
                return false;
        }
    }
    *frame = has_code || caller ? index + 1 : 0;
    struct frame taken = {.entry = *entry, .caller = caller, .outermost_call = index};
    const struct frame *outer = frames_caller(frames, &taken);
    if (outer && outer->caller)
        taken.outermost_call = outer->outermost_call;
    return !*frame || ARRAY_PUSH(frames->list, taken);
}

/* Types are most of a C++ unit, and only those within a function hold code. In Rust any type can. */
static bool is_cpp(Dwarf_Die *unit)
{
    int language = dwarf_srclang(unit);
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_11 ||
           language == DW_LANG_C_plus_plus_14;
}

static bool is_type(int tag)
{
    return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type;
}

/* To ask libdw for the sibling of an entry with children would make it read those again, so the walk goes on
 * from where the children end. */
bool frames_read(struct frames *frames, const struct dwarf_file *file, Dwarf_Die *unit)
{
    struct nesting {
        uint32_t frame;
        bool enters_types;
    } outer = {0, !is_cpp(unit)};
    ARRAY(struct nesting) enclosing = {0};
    Dwarf_Die entry;
    bool fits = true;
    for (bool goes_on = dwarf_child(unit, &entry) == 0; goes_on && fits;) {
        uint8_t *bytes = entry.addr;
        if (!*bytes) { /* the end of a list of children */
            goes_on =
                enclosing.count && dwarf_die_addr_die(file->dwarf, bytes + 1, &entry) && entry.cu == unit->cu;
            outer = goes_on ? enclosing.items[--enclosing.count] : outer;
            continue;
        }
        int tag = dwarf_tag(&entry);
        struct nesting inner = {outer.frame, outer.enters_types || tag == DW_TAG_subprogram};
        fits = take_entry(frames, file, &entry, &inner.frame);
        Dwarf_Die next = {0};
        if ((outer.enters_types || !is_type(tag)) && dwarf_haschildren(&entry) > 0 &&
            dwarf_child(&entry, &next) == 0) {
            fits = fits && ARRAY_PUSH(enclosing, outer);
            outer = inner;
        } else {
            goes_on = dwarf_siblingof(&entry, &next) >= 0 && next.addr;
        }
        entry = next;
    }
    free(enclosing.items);
    return overlay_flatten(&frames->innermost) && fits;
}

void frames_free(struct frames *frames)
{
    free(frames->list.items);
    free(frames->innermost.ranges.items);
    *frames = (struct frames){0};
}

struct frame *frames_innermost(const struct frames *frames, uint64_t address)
{
    const struct overlay_range *range = overlay_find(&frames->innermost, address);
    return range ? &frames->list.items[range->value] : NULL;
}

struct frame *frames_caller(const struct frames *frames, const struct frame *frame)
{
    return frame->caller ? &frames->list.items[frame->caller - 1] : NULL;
}

const char *frame_function(struct frame *frame)
{
    const unsigned names[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    const char *name = NULL;
    for (size_t i = 0; !name && i < COUNT_OF(names); i++) {
        Dwarf_Attribute attribute;
        name = dwarf_formstring(dwarf_attr_integrate(&frame->entry, names[i], &attribute));
    }
    return name;
}
