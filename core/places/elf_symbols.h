/* The symbols of an ELF file. */
#ifndef PLACES_ELF_SYMBOLS_H
#define PLACES_ELF_SYMBOLS_H

#include "core/places/elf_file.h"
#include "core/places/symbols.h"

/* The defined symbols of both tables, one after another. Start with only `elf` set. */
struct symbol_walk {
    Elf *elf;
    Elf_Scn *section;
    GElf_Shdr header;
    Elf_Data *data;
    int index;
    GElf_Sym symbol;
    const char *name;
};

bool elf_next_symbol(struct symbol_walk *walk);

/* Adds the code symbols of both tables, and the PLT's stubs. Of a relocatable file, only the sections that
 * `placed` has count. */
void symbols_add_elf(struct symbols *symbols, const char *path, const struct table *placed);

/* The value of any symbol. */
bool elf_symbol_address(const char *path, const char *name, uint64_t *address);

#endif
