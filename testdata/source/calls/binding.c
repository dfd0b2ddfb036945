/* Lazy binding, in place of the dynamic loader's, whose code is too large to keep. The stubs are the
 * linker's. */
#include "runtime.h"

#include <link.h>

static Elf64_Addr dynamic_entry(const struct link_map *map, Elf64_Sxword tag)
{
    const Elf64_Dyn *entry = map->l_ld;
    while (entry->d_tag != tag)
        entry++;
    return entry->d_un.d_ptr;
}

OPAQUE static int is_same_name(const char *left, const char *right)
{
    while (*left && *left == *right)
        left++, right++;
    return *left == *right;
}

OPAQUE Elf64_Addr bind_symbol(const struct link_map *program, long index)
{
    const Elf64_Rela *relocation = (const Elf64_Rela *)dynamic_entry(program, DT_JMPREL) + index;
    const Elf64_Sym *symbol = (const Elf64_Sym *)dynamic_entry(program, DT_SYMTAB);
    const char *name =
        (const char *)dynamic_entry(program, DT_STRTAB) + symbol[ELF64_R_SYM(relocation->r_info)].st_name;

    /* The vdso has a name without a folder. */
    const struct link_map *library = program->l_next;
    while (library->l_name[0] == 'l')
        library = library->l_next;
    const char *names = (const char *)dynamic_entry(library, DT_STRTAB);
    symbol = (const Elf64_Sym *)dynamic_entry(library, DT_SYMTAB);
    while (!is_same_name(names + symbol->st_name, name))
        symbol++;
    return *(Elf64_Addr *)relocation->r_offset = library->l_addr + symbol->st_value;
}

OPAQUE void take_over_binding(void)
{
    const struct link_map program = {.l_ld = _DYNAMIC};
    ((void (**)(void))dynamic_entry(&program, DT_PLTGOT))[2] = resolve_lazily;
}
