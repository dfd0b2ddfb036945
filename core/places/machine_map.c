#include "core/places/machine_map.h"

static struct table_key process_key(int32_t pid)
{
    return (struct table_key){(uint32_t)pid, 0};
}

struct process *machine_process(struct machine *machine, int32_t pid)
{
    return table_find_or_add(&machine->processes, sizeof(struct process), process_key(pid));
}

static const struct space *space_of(const struct process *process, uint64_t time, struct region *region)
{
    size_t rank = ARRAY_RANK(process->lives, born, time);
    if (rank < process->lives.count)
        region->until = process->lives.items[rank].born;
    if (!rank)
        return NULL;
    region->from = process->lives.items[rank - 1].born;
    return process->lives.items[rank - 1].space;
}

/* A child can compile code of its own into the memory that it inherited, and so can its children. */
static struct image *inherited_image(const struct machine *machine, struct image *image, int32_t pid,
                                     uint64_t time)
{
    enum { MOST_GENERATIONS = 16 };
    int32_t heirs[MOST_GENERATIONS];
    size_t count = 0;
    while (pid != image->is.pid && count < MOST_GENERATIONS) {
        const struct process *process = table_find(&machine->processes, sizeof *process, process_key(pid));
        size_t rank = process ? ARRAY_RANK(process->lives, born, time) : 0;
        if (!rank)
            break;
        heirs[count++] = pid;
        pid = process->lives.items[rank - 1].parent;
        time = process->lives.items[rank - 1].born;
    }
    while (count)
        image = image_after_fork(image, heirs[--count]);
    return image;
}

static struct region region_at(const struct machine *machine, int32_t pid, uint64_t time, uint64_t address)
{
    enum { FIXED_LAYERS = 2 };
    struct region region = {.last = UINT64_MAX, .until = NO_TIME, .file_offset = TD_NO_OFFSET};
    const struct process *process = table_find(&machine->processes, sizeof *process, process_key(pid));
    const struct space *layers[] = {process ? process->fixed : NULL, &machine->fixed,
                                    process ? space_of(process, time, &region) : NULL, &machine->ksymbols,
                                    &machine->kernel};
    /* A guest cannot see what a perf.data maps, which is the host's. Bare trace has only what the user gave.
     */
    bool hides_host = pid == GUEST_SPACE && machine->catalog.recording->container == CONTAINER_PERF;
    const struct mapping *patch = hides_host ? NULL : space_find(&machine->patches, address, time, &region);
    const struct mapping *mapping = NULL;
    for (size_t i = 0; i < (hides_host ? FIXED_LAYERS : COUNT_OF(layers)) && !(mapping && mapping->image);
         i++)
        mapping = layers[i] ? space_find(layers[i], address, time, &region) : NULL;

    if (patch) {
        region.is_patched = true;
        region.patch_offset = patch->offset + (region.first - patch->first);
    }
    if (mapping && mapping->image) {
        bool is_generated = mapping->image->is.kind == IMAGE_ANONYMOUS && !mapping->is_data;
        region.image =
            &(is_generated ? inherited_image(machine, mapping->image, pid, time) : mapping->image)->shown;
        region.dso_offset = mapping->offset + (region.first - mapping->first);
        region.is_data = mapping->is_data;
        region.mapping_start = mapping->first;
        region.mapping_end = add_saturating(mapping->last, 1);
        region.record_type = (patch ? patch : mapping)->record_type;
        region.file_offset = (patch ? patch : mapping)->file_offset;
    }
    return region;
}

/* Keeps those of a region's addresses that lie in `extent`. */
static void narrow(struct region *region, struct td_span extent)
{
    uint64_t first = max_u64(region->first, extent.first);
    region->dso_offset = region_dso_offset(region, first);
    region->patch_offset += first - region->first;
    region->first = first;
    region->last = min_u64(region->last, extent.last);
}

static bool is_executable(const struct region *region)
{
    return region->image && !region->is_data;
}

/* An executable mapping also takes in headers and constants. This narrows the region to one sort or the
 * other. */
static bool holds_instructions(struct region *region, uint64_t address)
{
    uint64_t offset = region_dso_offset(region, address);
    struct td_span alike = {offset - min_u64(offset, address - region->first),
                            add_saturating(offset, region->last - address)};
    bool may_run = image_may_run(image_of(region->image), offset, &alike);
    narrow(region, (struct td_span){address - (offset - alike.first), address + (alike.last - offset)});
    return may_run;
}

/* Two regions lay at an address in turn. Returns the one that the trace can have run in or, if it can be
 * either, one with no image that names both. It may narrow the two. */
static struct region choose(struct region *earlier, struct region *later, uint64_t address)
{
    if (!is_executable(earlier) || !is_executable(later))
        return is_executable(earlier) ? *earlier : *later;
    if (earlier->image == later->image &&
        region_dso_offset(earlier, address) == region_dso_offset(later, address)) {
        later->is_assumed |= later->is_patched && earlier->file_offset != later->file_offset;
        return *later;
    }
    bool earlier_may_run = holds_instructions(earlier, address),
         later_may_run = holds_instructions(later, address);
    if (earlier_may_run != later_may_run)
        return earlier_may_run ? *earlier : *later;
    return (struct region){
        .last = UINT64_MAX, .file_offset = TD_NO_OFFSET, .candidates = {earlier->image, later->image}};
}

/* Goes back through all that lay at the address during a span of time. Code cannot have run where there was
 * none, so only a second binary leaves the answer open. */
static void weigh_earlier_regions(const struct machine *machine, const struct moment *moment,
                                  uint64_t address, struct region *region)
{
    for (uint64_t from = region->from; from > moment_earliest(moment) && !region->candidates[0];) {
        struct region earlier = region_at(machine, moment->pid, from - 1, address), later = *region;
        from = earlier.from;
        *region = choose(&earlier, &later, address);
        narrow(region, (struct td_span){earlier.first, earlier.last});
        narrow(region, (struct td_span){later.first, later.last});
    }
}

/* File order is time order only within one thread's records, so another thread's mapping can come late. */
static void take_next_mapping(const struct machine *machine, int32_t pid, uint64_t until, uint64_t address,
                              struct region *region)
{
    while (!region->image && !region->candidates[0] && until != NO_TIME) {
        struct td_span extent = {region->first, region->last};
        *region = region_at(machine, pid, until, address);
        until = region->until;
        narrow(region, extent);
    }
}

struct region machine_region(const struct machine *machine, struct moment moment, uint64_t address)
{
    struct region region = region_at(machine, moment.pid, settled_time(moment.time), address);
    uint64_t until = region.until;
    bool may_come_late = !machine->threads.has_times && !region.image && until != NO_TIME;
    if (region.from <= moment_earliest(&moment) && !may_come_late)
        return region;
    weigh_earlier_regions(machine, &moment, address, &region);
    if (may_come_late)
        take_next_mapping(machine, moment.pid, until, address, &region);
    region_restrict_to_moment(&region, &moment);
    return region;
}

uint64_t machine_next_change(const struct machine *machine, int32_t pid, uint64_t time)
{
    const struct process *process = table_find(&machine->processes, sizeof *process, process_key(pid));
    struct region life = {.until = NO_TIME};
    const struct space *space = process ? space_of(process, time, &life) : NULL;
    size_t rank = space ? ARRAY_RANK(space->mappings, time, time) : 0;
    return space && rank < space->mappings.count ? space->mappings.items[rank].time : life.until;
}

const struct life *machine_next_life(const struct machine *machine, int32_t pid, uint64_t time)
{
    const struct process *process = table_find(&machine->processes, sizeof *process, process_key(pid));
    size_t rank = process ? ARRAY_RANK(process->lives, born, time) : 0;
    return process && rank < process->lives.count ? &process->lives.items[rank] : NULL;
}

enum entry_point machine_entry_point(const struct machine *machine, struct moment moment, uint64_t address)
{
    const struct life *life = machine_next_life(machine, moment.pid, moment_earliest(&moment));
    if (life && life->space->ancestry.parent) /* the pid is used again by a fork, which resumes anywhere */
        return ENTRY_POSSIBLE;
    /* The kernel maps the program before it runs, so the entry point is in the first code at the address. */
    for (uint64_t time = life ? life->born : NO_TIME; time <= settled_time(moment.time);) {
        struct region region = {.last = UINT64_MAX, .until = NO_TIME};
        const struct mapping *mapping = space_find(life->space, address, time, &region);
        if (mapping && mapping->image && !mapping->is_data)
            return image_entry_point(mapping->image, mapping->offset + (address - mapping->first));
        time = region.until;
    }
    return ENTRY_RULED_OUT;
}
