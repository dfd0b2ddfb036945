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

/* Adds the symbols of both tables and, for code, the PLT's stubs. Of a relocatable file, only the sections
 * that `placed` has count. */
void symbols_add_elf(struct symbols *symbols, const char *path, const struct table *placed);

/* Adds those of the small compressed ELF file that Android and Fedora leave in a stripped binary, if it has
 * one. `error` starts zeroed, and is set if that cannot be read. */
void symbols_add_debugdata(struct symbols *symbols, const char *path, struct td_error *error);

/* The value of any symbol. */
bool elf_symbol_address(const char *path, const char *name, uint64_t *address);

#endif
