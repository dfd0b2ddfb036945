#include "core/places/elf_symbols.h"

#include "base/os.h"
#include "core/model/error.h"
#include "core/places/packed.h"

#include <stdio.h>

bool elf_next_symbol(struct symbol_walk *walk)
{
    for (;;) {
        while (walk->data && gelf_getsym(walk->data, walk->index++, &walk->symbol)) {
            walk->name = elf_strptr(walk->elf, walk->header.sh_link, walk->symbol.st_name);
            if (walk->name && *walk->name && walk->symbol.st_shndx != SHN_UNDEF)
                return true;
        }
        if (!elf_next_section(walk->elf, &walk->section, &walk->header))
            return false;
        bool is_table = walk->header.sh_type == SHT_SYMTAB || walk->header.sh_type == SHT_DYNSYM;
        walk->data = is_table ? elf_getdata(walk->section, NULL) : NULL;
        walk->index = 0;
    }
}

bool elf_symbol_address(const char *path, const char *name, uint64_t *address)
{
    struct elf_file elf;
    if (!elf_file_open(&elf, path))
        return false;
    struct symbol_walk walk = {.elf = elf.elf};
    bool found = false;
    while (!found && elf_next_symbol(&walk))
        found = !strcmp(walk.name, name);
    if (found)
        *address = walk.symbol.st_value;
    elf_file_close(&elf);
    return found;
}

static bool is_of_sort(const struct symbol_walk *walk, const GElf_Shdr *home, enum symbol_sort sort)
{
    unsigned type = GELF_ST_TYPE(walk->symbol.st_info);
    if (sort == SYMBOLS_OF_DATA)
        return type == STT_OBJECT && walk->symbol.st_size && home->sh_flags & SHF_ALLOC;
    if (sort == SYMBOLS_OF_MARKERS)
        return home->sh_flags & SHF_EXECINSTR && (type == STT_FUNC || walk->name[0] == '$');
    bool is_marker = walk->name[0] == '$' || !strncmp(walk->name, ".L", 2);
    return home->sh_flags & SHF_EXECINSTR &&
           (type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && !is_marker));
}

static void add_symbol(struct symbols *symbols, const struct symbol_walk *walk, const GElf_Ehdr *file_header,
                       const struct section_addresses *addresses)
{
    const GElf_Sym *symbol = &walk->symbol;
    GElf_Shdr home;
    uint64_t base = section_address(addresses, symbol->st_shndx);
    if (!gelf_getshdr(elf_getscn(walk->elf, symbol->st_shndx), &home) ||
        !is_of_sort(walk, &home, symbols->sort) || (file_header->e_type == ET_REL && !base))
        return;
    uint64_t thumb_bit = file_header->e_machine == EM_ARM && symbols->sort != SYMBOLS_OF_DATA;
    uint64_t section_end = add_saturating(base ? base : home.sh_addr, home.sh_size);
    if (symbols->sort == SYMBOLS_OF_MARKERS) {
        /* A stripped binary has no markers left, but a function's address still says whether it is Thumb. */
        bool is_function = GELF_ST_TYPE(symbol->st_info) == STT_FUNC;
        const char *marker = !is_function ? walk->name : symbol->st_value & thumb_bit ? "$t" : "$a";
        symbols_add(symbols, (struct string){marker, strnlen(marker, 2)},
                    base + (symbol->st_value & ~(thumb_bit & is_function)), 0, section_end, !is_function);
        return;
    }
    unsigned binding = GELF_ST_BIND(symbol->st_info);
    uint32_t strength = binding == STB_WEAK    ? STRENGTH_WEAK
                        : binding == STB_LOCAL ? STRENGTH_LOCAL
                                               : STRENGTH_GLOBAL;
    symbols_add(symbols, (struct string){walk->name, strcspn(walk->name, "@")},
                base + (symbol->st_value & ~thumb_bit), symbol->st_size, section_end, strength);
}

static void add_stub(struct symbols *symbols, const char *name, uint64_t address, uint64_t size)
{
    char text[1024], *plain = demangle(name);
    snprintf(text, sizeof text, "%.1000s@plt", plain ? plain : name);
    free(plain);
    symbols_add(symbols, (struct string){text, strlen(text)}, address, size, 0, STRENGTH_GLOBAL);
}

/* Stubs lie in the order of their slots in the GOT. A PLT of any other size has another layout. */
static void add_stubs(struct symbols *symbols, Elf *elf, unsigned machine)
{
    enum { STUB_SIZE = 16, SLOT_SIZE = 8 };
    GElf_Shdr plt, relocations, table;
    uint64_t head_size = machine == EM_AARCH64 ? 2 * STUB_SIZE : STUB_SIZE;
    if (elf_find_section(elf, ".plt.sec", &plt))
        head_size = 0;
    else if (!elf_find_section(elf, ".plt", &plt))
        return;
    Elf_Data *entries = elf_getdata(elf_find_section(elf, ".rela.plt", &relocations), NULL);
    Elf_Scn *targets = entries ? elf_getscn(elf, relocations.sh_link) : NULL;
    if (!gelf_getshdr(targets, &table))
        return;
    GElf_Rela entry;
    uint64_t first_slot = UINT64_MAX, count = 0, tail_size = 0;
    for (int i = 0; gelf_getrela(entries, i, &entry); i++) {
        if (GELF_R_TYPE(entry.r_info) == (machine == EM_AARCH64 ? R_AARCH64_TLSDESC : R_X86_64_TLSDESC)) {
            tail_size = head_size; /* these may share one stub, after the others */
            continue;
        }
        first_slot = min_u64(first_slot, entry.r_offset);
        count++;
    }
    uint64_t size = head_size + count * STUB_SIZE;
    if (plt.sh_size != size && plt.sh_size != size + tail_size)
        return;
    for (int i = 0; gelf_getrela(entries, i, &entry); i++) {
        GElf_Sym target;
        uint64_t slot = (entry.r_offset - first_slot) / SLOT_SIZE;
        if (slot >= count || !gelf_getsym(elf_getdata(targets, NULL), (int)GELF_R_SYM(entry.r_info), &target))
            continue;
        const char *name = elf_strptr(elf, table.sh_link, target.st_name);
        if (name && *name)
            add_stub(symbols, name, plt.sh_addr + head_size + slot * STUB_SIZE, STUB_SIZE);
    }
}

void symbols_add_elf(struct symbols *symbols, const char *path, const struct table *placed)
{
    struct elf_file elf;
    if (!elf_file_open(&elf, path))
        return;
    GElf_Ehdr header;
    gelf_getehdr(elf.elf, &header);
    struct section_addresses addresses = {0};
    symbols->exhausted |= !section_addresses_read(&addresses, elf.elf, placed);
    for (struct symbol_walk walk = {.elf = elf.elf}; elf_next_symbol(&walk);)
        add_symbol(symbols, &walk, &header, &addresses);
    free(addresses.list.items);
    if (symbols->sort == SYMBOLS_OF_CODE && (header.e_machine == EM_AARCH64 || header.e_machine == EM_X86_64))
        add_stubs(symbols, elf.elf, header.e_machine);
    elf_file_close(&elf);
}

void symbols_add_debugdata(struct symbols *symbols, const char *path, struct td_error *error)
{
    struct elf_file elf;
    if (!elf_file_open(&elf, path))
        return;
    GElf_Shdr header;
    Elf_Data *data = elf_rawdata(elf_find_section(elf.elf, ".gnu_debugdata", &header), NULL);
    int unpacked = data && data->d_buf ? packed_decompress_memory(data->d_buf, data->d_size, error) : -1;
    if (unpacked >= 0) {
        struct file_facts facts;
        if (error->status == TD_OK &&
            !(file_inspect(os_descriptor_path(unpacked).text, &facts) && facts.is_elf))
            error_set(error, TD_BAD_INPUT, "it holds no ELF file");
        symbols_add_elf(symbols, os_descriptor_path(unpacked).text, &(struct table){0});
        os_close(unpacked);
    } else if (data && data->d_buf && error->status == TD_OK) {
        error_set(error, TD_BAD_INPUT, "it is not compressed with xz");
    }
    elf_file_close(&elf);
}
