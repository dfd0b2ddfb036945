#include "core/places/machine.h"

#include "core/places/places.h"

static struct table_key process_key(int32_t pid)
{
    return (struct table_key){(uint32_t)pid, 0};
}

struct process *machine_process(struct machine *machine, int32_t pid)
{
    return table_find_or_add(&machine->processes, sizeof(struct process), process_key(pid));
}

static bool each_space(struct machine *machine, bool (*visit)(struct space *space))
{
    bool going = visit(&machine->fixed) && visit(&machine->ksymbols) && visit(&machine->kernel) &&
                 visit(&machine->patches);
    TABLE_EACH (struct process, process, machine->processes) {
        going = going && (!process->fixed || visit(process->fixed));
        ARRAY_EACH (life, process->lives)
            going = going && visit(life->space);
    }
    return going;
}

static bool check_file(const char *path, const char *purpose, struct td_error *error)
{
    return !path || os_path_status(path).type == OS_REGULAR ||
           !error_set(error, TD_BAD_CALL, "%s, given as %s, is not a regular file", path, purpose);
}

struct machine *machine_build(const struct recording *recording, struct td_error *error)
{
    if (!check_file(recording->options.vmlinux, "vmlinux", error) ||
        !check_file(recording->options.kallsyms, "kallsyms", error))
        return NULL;

    struct td_error failure;
    error_set(&failure, TD_NO_MEMORY, "out of memory for the recording's threads and mappings");
    struct machine *machine = calloc(1, sizeof *machine);
    if (machine) {
        catalog_init(&machine->catalog, recording);
        threads_init(&machine->threads, recording);
        if (machine_add_fixed_code(machine, &failure) && machine_read_sideband(machine, &failure) &&
            each_space(machine, space_index) && !machine_is_exhausted(machine))
            return machine;
    }
    machine_free(machine);
    error_copy(error, &failure);
    return NULL;
}

bool machine_is_exhausted(const struct machine *machine)
{
    return machine->catalog.exhausted;
}

bool machine_next_absence(const struct machine *machine, size_t *position, struct td_absence *absence)
{
    const struct image_entry *entries = machine->catalog.images.entries;
    while (*position < machine->catalog.images.count) {
        const struct image *image = entries[(*position)++].image;
        if (image && image->stages & STAGE_SYMBOLS && !image->path && !image->symbols.list.count &&
            image->is.kind != IMAGE_ANONYMOUS) {
            *absence = (struct td_absence){&image->shown, image->want_of_code, image->has_namesake};
            return true;
        }
    }
    return false;
}

static bool release_space(struct space *space)
{
    space_free(space);
    return true;
}

void machine_free(struct machine *machine)
{
    if (!machine)
        return;
    each_space(machine, release_space);
    TABLE_EACH (struct process, process, machine->processes)
        free(process->lives.items);
    table_free(&machine->processes);
    threads_free(&machine->threads);
    catalog_free(&machine->catalog);
    free(machine);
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

static struct region region_at(const struct machine *machine, int32_t pid, uint64_t time, uint64_t address)
{
    enum { FIXED_LAYERS = 2 };
    struct region region = {.last = UINT64_MAX, .until = NO_TIME, .file_offset = TD_NO_OFFSET};
    const struct process *process = table_find(&machine->processes, sizeof *process, process_key(pid));
    const struct space *layers[] = {process ? process->fixed : NULL, &machine->fixed,
                                    process ? space_of(process, time, &region) : NULL, &machine->ksymbols,
                                    &machine->kernel};
    /* In a perf.data all but fixed code is the host's. For bare trace, a kernel is whichever the user gave.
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
        region.image = &mapping->image->shown;
        region.dso_offset = mapping->offset + (region.first - mapping->first);
        region.is_data = mapping->is_data;
        region.mapping_start = mapping->first;
        region.mapping_end = add_saturating(mapping->last, 1);
        region.record_type = (patch ? patch : mapping)->record_type;
        region.file_offset = (patch ? patch : mapping)->file_offset;
    }
    return region;
}

static bool holds_code(const struct region *region)
{
    return region->image && !region->is_data;
}

/* Goes back through all that lay at the address during a span of time. Code cannot have run where there was
 * none, so only a second binary leaves the answer open. */
static struct region region_during(const struct machine *machine, const struct moment *moment,
                                   uint64_t address, struct region latest)
{
    struct region chosen = latest;
    struct td_span extent = {latest.first, latest.last};
    for (uint64_t from = latest.from; from > moment_earliest(moment) && !chosen.candidates[0];) {
        struct region earlier = region_at(machine, moment->pid, from - 1, address);
        from = earlier.from;
        extent = (struct td_span){max_u64(extent.first, earlier.first), min_u64(extent.last, earlier.last)};
        if (!holds_code(&earlier))
            continue;
        if (!holds_code(&chosen))
            chosen = earlier;
        else if (earlier.image != chosen.image ||
                 region_dso_offset(&earlier, address) != region_dso_offset(&chosen, address))
            chosen =
                (struct region){.file_offset = TD_NO_OFFSET, .candidates = {earlier.image, chosen.image}};
        else if (earlier.is_patched != chosen.is_patched || earlier.file_offset != chosen.file_offset)
            chosen.is_assumed |= chosen.is_patched;
    }
    chosen.dso_offset = region_dso_offset(&chosen, extent.first);
    chosen.patch_offset += extent.first - chosen.first;
    chosen.first = extent.first;
    chosen.last = extent.last;
    region_restrict_to_moment(&chosen, moment);
    return chosen;
}

struct region machine_region(const struct machine *machine, struct moment moment, uint64_t address)
{
    struct region latest = region_at(machine, moment.pid, settled_time(moment.time), address);
    return latest.from <= moment_earliest(&moment) ? latest
                                                   : region_during(machine, &moment, address, latest);
}
