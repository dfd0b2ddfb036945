/* Opens a file's DWARF for libdw, having first readied the sections that lines need: they are read,
 * decompressed and, in a kernel module, relocated. libdw is not shown the others. */
#ifndef PLACES_DWARF_FILE_H
#define PLACES_DWARF_FILE_H

#include "core/places/elf_file.h"
#include "core/places/overlay.h"

#include <elfutils/libdw.h>

/* A zeroed one is closed. */
struct dwarf_file {
    Elf *elf;
    Dwarf *dwarf;
    bool has_code_at_zero;
    bool lacks_units; /* they were not read, and `line_tables` takes their place */
    struct overlay line_tables;
    ARRAY(void *) buffers;
};

/* `placed` is a module's placed sections. Unless `needs_units` is set, the units are left out if the line
 * tables can do without them. False with the reason. Close it either way. */
bool dwarf_file_open(struct dwarf_file *file, const char *path, const struct table *placed, bool needs_units,
                     struct td_error *error);
void dwarf_file_close(struct dwarf_file *file);

/* A linker leaves the code that it dropped at address 0. */
static inline bool dwarf_file_has_code_at(const struct dwarf_file *file, uint64_t address)
{
    return address || file->has_code_at_zero;
}

#endif
