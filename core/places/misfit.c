#include "core/places/misfit.h"

#include "core/model/backend.h"

enum { LARGEST_PAGE = 64 << 10 };

void image_note_mapping(struct image *image, struct segment mapped)
{
    for (size_t i = 0; i < min_u64(image->mapping_count, COUNT_OF(image->mappings)); i++) {
        if (image->mappings[i].offset == mapped.offset && image->mappings[i].size == mapped.size)
            return;
    }
    if (image->mapping_count < COUNT_OF(image->mappings))
        image->mappings[image->mapping_count] = mapped;
    image->mapping_count++;
}

/* `arch` is as uname gives it. A 64-bit kernel also runs its family's 32-bit programs, recorders included. */
static bool runs_on(const char *arch, unsigned machine)
{
    if (!strncmp(arch, "x86", 3) || (arch[0] == 'i' && arch[1] && !strcmp(arch + 2, "86")))
        return machine == EM_X86_64 || machine == EM_386;
    if (!strncmp(arch, "arm", 3) || !strncmp(arch, "aarch64", 7))
        return machine == EM_AARCH64 || machine == EM_ARM;
    return true;
}

/* A loader maps an executable segment, widened to whole pages. It may first map it over the extent of all. */
static bool could_map(const struct file_facts *facts, const struct segments *memory,
                      const struct segment *mapped)
{
    const struct segment *lowest = memory->list.items, *highest = lowest + memory->list.count - 1;
    uint64_t extent = max_u64(highest->address + highest->size - lowest->address, facts->size);
    if (mapped->size > add_saturating(extent, 2 * LARGEST_PAGE) ||
        (facts->is_32_bit && mapped->address > UINT32_MAX))
        return false;
    ARRAY_EACH (segment, memory->list) {
        bool is_in_place = segment->address - segment->offset == mapped->address - mapped->offset;
        if (segment_is_mapped_as_code(segment, mapped) && (facts->type == ET_DYN || is_in_place))
            return true;
    }
    return false;
}

static bool segments_fit(const struct image *image, const char *path, const struct file_facts *facts)
{
    if (!image->mapping_count || image->mapping_count > COUNT_OF(image->mappings))
        return true;
    struct segments memory = {0};
    catalog_allocated(image->catalog, segments_read_memory(&memory, path));
    bool fits = !memory.list.count && facts->type != ET_REL;
    for (size_t i = 0; !fits && memory.list.count && i < image->mapping_count; i++)
        fits = could_map(facts, &memory, &image->mappings[i]);
    free(memory.list.items);
    return fits;
}

const char *image_misfit(const struct image *image, const char *path, const struct file_facts *facts)
{
    const struct recording *recording = image->catalog->recording;
    const char *arch = recording->perf.arch ? recording->perf.arch : recording->backend->arch;
    if (!facts->is_elf)
        return image->is.kind == IMAGE_MODULE && !facts->foreign ? "is not a kernel module" : facts->foreign;
    if (arch && !runs_on(arch, facts->machine))
        return "is for another architecture";
    if (image->is.kind == IMAGE_MODULE && facts->type != ET_REL)
        return "is not a kernel module";
    return segments_fit(image, path, facts) ? NULL : "has segments that do not fit the recorded mapping";
}
