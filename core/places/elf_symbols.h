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
    struct string names;
    int index;
    GElf_Sym symbol;
    const char *name;
};

bool elf_next_symbol(struct symbol_walk *walk);

/* Reads a file's symbols into memory and closes it. NULL if it is not ELF. The calls below take the result,
 * NULL or not, and elf_end releases it. */
Elf *elf_read_symbols(const char *path);

/* The same for the small compressed ELF file that Android and Fedora leave in a stripped binary, if it has
 * one. `error` starts zeroed, and is set if that cannot be read. */
Elf *elf_read_debugdata(const char *path, struct td_error *error);

/* Adds the symbols of both tables and, for code, the PLT's stubs. Of a relocatable file, only the sections
 * that `placed` has count. The names stay in `elf`, which must outlast the table. */
void symbols_add_elf(struct symbols *symbols, Elf *elf, const struct table *placed);

/* The value of any symbol. */
bool elf_symbol_address(Elf *elf, const char *name, uint64_t *address);

#endif
