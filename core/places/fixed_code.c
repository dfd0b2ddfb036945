/* Code that no record maps: what a container lists, and the user's FILE[@ADDRESS] images. */
#include "core/places/fixed_code.h"

#include "base/numbers.h"
#include "core/places/misfit.h"

static struct image *given_image(struct machine *machine, struct string path)
{
    struct image *image =
        catalog_image(&machine->catalog, (struct image_identity){.kind = IMAGE_GIVEN, .name = path});
    if (image)
        image_load(image, STAGE_FILE);
    return image;
}

static bool add_mapping(struct space *space, struct image *image, struct segment place)
{
    struct mapping mapping = mapping_of(place.address, place.size);
    mapping.offset = place.offset;
    mapping.image = image;
    return !place.size || space_add(space, mapping);
}

static struct space *fixed_space(struct machine *machine, int32_t pid)
{
    if (pid == NO_THREAD)
        return &machine->fixed;
    struct process *process = machine_process(machine, pid);
    if (process && !process->fixed)
        process->fixed = arena_alloc(&machine->catalog.arena, sizeof *process->fixed);
    return process ? process->fixed : NULL;
}

static bool add_listed_code(struct machine *machine, const struct fixed_code *code)
{
    struct image *image = given_image(machine, (struct string){code->path, strlen(code->path)});
    struct space *space = fixed_space(machine, code->space);
    if (!image || !space)
        return false;
    uint64_t size = code->size;
    if (!size && image->path && image->facts->size > code->file_offset)
        size = image->facts->size - code->file_offset;
    return add_mapping(space, image, (struct segment){code->address, code->file_offset, size, true});
}

static bool add_user_image(struct machine *machine, const char *argument, struct td_error *error)
{
    const char *at = os_path_status(argument).type == OS_ABSENT ? strrchr(argument, '@') : NULL;
    uint64_t address = 0;
    const char *digits = at ? at + 1 : NULL;
    if (digits && (!read_number(&digits, &address) || *digits))
        return !error_set(error, TD_BAD_CALL, "image %s: write the address as in FILE@0x400000", argument);
    struct image *image =
        given_image(machine, (struct string){argument, at ? (size_t)(at - argument) : strlen(argument)});
    if (!image)
        return false;
    if (!image->path)
        return !error_set(error, TD_BAD_CALL, "image %s is not a readable file with code in it",
                          image->is.name.data);
    const char *misfit = image_misfit(image, image->path, image->facts);
    if (misfit)
        return !error_set(error, TD_BAD_CALL, "image %s %s", image->is.name.data, misfit);

    /* A copy of memory can start with an ELF header too, but it has no sections. */
    bool has_segments = image->segments.list.count;
    if (at && !(has_segments && image->facts->type == ET_DYN && image->facts->has_sections))
        return add_mapping(&machine->fixed, image, (struct segment){address, 0, image->facts->size, true});
    if (!has_segments)
        return !error_set(error, TD_BAD_CALL,
                          "image %s is not a linked ELF file: say where it lay, as in FILE@0x400000",
                          argument);
    const struct segment *lowest = image->segments.list.items;
    uint64_t shift = at ? address - (lowest->address - lowest->offset) : 0;
    ARRAY_EACH (segment, image->segments.list) {
        struct segment moved = {segment->address + shift, segment->offset, segment->size, true};
        if (!add_mapping(&machine->fixed, image, moved))
            return false;
    }
    return true;
}

bool machine_add_fixed_code(struct machine *machine, struct td_error *error)
{
    const struct recording *recording = machine->catalog.recording;
    ARRAY_EACH (code, recording->fixed_code) {
        if (!add_listed_code(machine, code))
            return false;
    }
    for (const char *const *image = recording->options.images; image && *image; image++) {
        if (!add_user_image(machine, *image, error))
            return false;
    }
    return true;
}
