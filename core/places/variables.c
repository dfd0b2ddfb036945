#include "core/places/variables.h"

/* How many regions can lie between a binary's code and its data: its other segments, and gaps. */
enum { MOST_STEPS = 12 };

static void keep_within(struct data_region *data, uint64_t first, uint64_t last)
{
    data->first = max_u64(data->first, first);
    data->last = min_u64(data->last, last);
}

static bool is_anonymous(const struct td_image *image)
{
    return !image || image_of(image)->is.kind == IMAGE_ANONYMOUS;
}

static bool is_code_of_a_file(const struct region *region)
{
    return !is_anonymous(region->image) && !region->is_data;
}

/* What must be added to an address to give its linked one, going by a region of the image's code. */
static bool find_shift(const struct image *image, const struct region *code, uint64_t *shift)
{
    if (image->is.kind == IMAGE_KERNEL) {
        *shift = image->link_base - image->is.base;
        return true;
    }
    struct segment mapped = {code->mapping_start, region_dso_offset(code, code->mapping_start),
                             code->mapping_end - code->mapping_start, true};
    ARRAY_EACH (segment, image->memory.list) {
        *shift = (segment->address - segment->offset) - (mapped.address - mapped.offset);
        if (segment_is_mapped_as_code(segment, &mapped))
            return true;
    }
    return false;
}

/* Without vmlinux, the kernel reaches as far as its symbols do. */
static struct td_span kernel_extent(const struct image *image)
{
    const struct symbols *table = &image->data_symbols.table;
    uint64_t end = table->list.count ? table->list.items[table->list.count - 1].end : 0;
    return end > image->data_symbols.base ? span_of(image->is.base, end - image->data_symbols.base)
                                          : (struct td_span){UINT64_MAX, UINT64_MAX};
}

/* Narrows `data` to the inside or the outside of a part of the image, and returns whether it is inside. */
static bool narrow_to_side(struct data_region *data, uint64_t address, struct td_span part)
{
    if (address < part.first)
        keep_within(data, 0, part.first - 1);
    else if (address > part.last)
        keep_within(data, part.last + 1, UINT64_MAX);
    else
        keep_within(data, part.first, part.last);
    return address >= part.first && address <= part.last;
}

/* Gives the address to the binary whose code is in `code`, if one of that binary's segments holds it. */
static void try_owner(struct data_region *data, const struct region *code, uint64_t address)
{
    struct image *image = image_of(code->image);
    /* A module's variables lie in its own mapping, and the kernel's above the start of its code. */
    bool may_lie_outside =
        image->is.kind < IMAGE_KERNEL || (image->is.kind == IMAGE_KERNEL && address >= image->is.base);
    if (image->is.kind == IMAGE_KSYMBOL ||
        (data->mapping != code->image && !(may_lie_outside && is_anonymous(data->mapping))))
        return;
    image_load(image, STAGE_DATA_SYMBOLS);
    uint64_t shift = 0;
    bool is_inside = false;
    if (image->is.kind == IMAGE_MODULE) {
        is_inside = true;
    } else if (image->is.kind == IMAGE_KERNEL && !image->memory.list.count) {
        is_inside = narrow_to_side(data, address, kernel_extent(image));
    } else if (find_shift(image, code, &shift)) {
        ARRAY_EACH (segment, image->memory.list)
            is_inside |= narrow_to_side(data, address, span_of(segment->address - shift, segment->size));
    }
    if (is_inside) {
        data->mapping = code->image;
        data->owner = image;
        data->shift = image->data_symbols.are_linked ? shift : image->data_symbols.base - image->is.base;
    } else if (image->is.kind == IMAGE_KERNEL && code->mapping_end > UINT64_MAX - KIB(4)) {
        data->mapping = NULL; /* the recorder did not know where the kernel ends */
    }
}

struct data_region machine_data_region(const struct machine *machine, struct moment moment, uint64_t address)
{
    const struct region here = machine_region(machine, moment, address);
    struct data_region data = {here.first, here.last, here.from, here.until, here.image, NULL, 0};
    if (is_code_of_a_file(&here)) {
        try_owner(&data, &here, address);
        return data;
    }
    /* Some linkers put constants below the code. */
    for (int upward = 0; upward < 2 && !data.owner && !here.candidates[0]; upward++) {
        struct region near = here;
        for (int i = 0; i < MOST_STEPS && !is_code_of_a_file(&near) && (upward ? ~near.last : near.first);
             i++) {
            near = machine_region(machine, moment, upward ? near.last + 1 : near.first - 1);
            data.from = max_u64(data.from, near.from);
            data.until = min_u64(data.until, near.until);
        }
        if (is_code_of_a_file(&near))
            try_owner(&data, &near, address);
    }
    return data;
}
