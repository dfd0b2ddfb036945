#include "core/places/machine.h"

#include "core/places/apk.h"
#include "core/places/file_index.h"
#include "core/places/fixed_code.h"
#include "core/places/misfit.h"
#include "core/places/sideband.h"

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

/* Before any file is looked for, its image must know how it was mapped. */
static bool study_mappings(struct space *space)
{
    ARRAY_EACH (mapping, space->mappings) {
        if (!mapping->image || mapping->image->is.kind != IMAGE_FILE || mapping->is_data)
            continue;
        apk_name_library(mapping);
        image_note_mapping(mapping->image, (struct segment){mapping->first, mapping->offset,
                                                            mapping->last - mapping->first + 1, true});
    }
    return true;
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
            each_space(machine, study_mappings) && each_space(machine, space_index) &&
            !machine_is_exhausted(machine))
            return machine;
    }
    machine_free(machine);
    error_copy(error, &failure);
    return NULL;
}

struct threads *machine_threads(struct machine *machine)
{
    return &machine->threads;
}

bool machine_is_exhausted(const struct machine *machine)
{
    const struct catalog *catalog = &machine->catalog;
    return catalog->exhausted || (catalog->files && file_index_is_exhausted(catalog->files));
}

bool machine_next_absence(const struct machine *machine, size_t *position, struct td_absence *absence)
{
    const struct image_entry *entries = machine->catalog.images.entries;
    while (*position < machine->catalog.images.count) {
        const struct image *image = entries[(*position)++].image;
        if (image && image->stages & STAGE_SYMBOLS && !image->path && !image->code_symbols.table.list.count &&
            image->is.kind != IMAGE_ANONYMOUS && !image->two_ids) {
            *absence = (struct td_absence){&image->shown, image->want_of_code, image->has_namesake};
            return true;
        }
    }
    return false;
}

const char *machine_warning(const struct machine *machine, size_t index)
{
    return index < machine->catalog.warnings.count ? machine->catalog.warnings.items[index] : NULL;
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
    images_free(&machine->catalog);
    free(machine);
}
