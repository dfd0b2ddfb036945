#include "core/places/elf_symbols.h"

#include "base/os.h"
#include "core/model/error.h"
#include "core/places/packed.h"

#include <stdio.h>

static bool is_symbol_table(const GElf_Shdr *header)
{
    return header->sh_type == SHT_SYMTAB || header->sh_type == SHT_DYNSYM;
}

/* A symbol table's names, up to the last one that is whole. */
static struct string names_of(Elf *elf, const GElf_Shdr *table)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_getscn(elf, table->sh_link);
    Elf_Data *data =
        gelf_getshdr(section, &header) && header.sh_type == SHT_STRTAB ? elf_getdata(section, NULL) : NULL;
    const char *start = data ? data->d_buf : NULL, *end = start ? memrchr(start, 0, data->d_size) : NULL;
    return (struct string){start, end ? (size_t)(end - start) : 0};
}

bool elf_next_symbol(struct symbol_walk *walk)
{
    for (;;) {
        while (walk->data && gelf_getsym(walk->data, walk->index++, &walk->symbol)) {
            if (walk->symbol.st_shndx == SHN_UNDEF || walk->symbol.st_name >= walk->names.size)
                continue;
            walk->name = walk->names.data + walk->symbol.st_name;
            if (*walk->name)
                return true;
        }
        if (!elf_next_section(walk->elf, &walk->section, &walk->header))
            return false;
        walk->data = is_symbol_table(&walk->header) ? elf_getdata(walk->section, NULL) : NULL;
        walk->names = walk->data ? names_of(walk->elf, &walk->header) : (struct string){0};
        walk->index = 0;
    }
}

/* Ends each name where its version starts, as in memcpy@@GLIBC_2.14. */
static void cut_versions(struct string names)
{
    for (char *at = (char *)names.data;
         names.size && (at = memchr(at, '@', (size_t)(names.data + names.size - at)));)
        *at = '\0';
}

Elf *elf_read_symbols(const char *path)
{
    struct elf_file file;
    if (!path || !elf_file_open(&file, path))
        return NULL;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf_next_section(file.elf, &section, &header);)
        if (is_symbol_table(&header) && elf_getdata(section, NULL))
            cut_versions(names_of(file.elf, &header));
    elf_getdata(elf_find_section(file.elf, ".rela.plt", &header), NULL);
    /* There may be more binaries than descriptors. */
    elf_cntl(file.elf, ELF_C_FDDONE);
    os_close(file.file);
    return file.elf;
}

bool elf_symbol_address(Elf *elf, const char *name, uint64_t *address)
{
    for (struct symbol_walk walk = {.elf = elf}; elf_next_symbol(&walk);) {
        if (!strcmp(walk.name, name)) {
            *address = walk.symbol.st_value;
            return true;
        }
    }
    return false;
}

static bool is_of_kind(const struct symbol_walk *walk, const GElf_Shdr *home, enum symbol_kind kind)
{
    unsigned type = GELF_ST_TYPE(walk->symbol.st_info);
    if (kind == SYMBOLS_OF_DATA)
        return type == STT_OBJECT && walk->symbol.st_size && home->sh_flags & SHF_ALLOC;
    if (kind == SYMBOLS_OF_MARKERS)
        return home->sh_flags & SHF_EXECINSTR && (type == STT_FUNC || walk->name[0] == '$');
    bool is_marker = walk->name[0] == '$' || !strncmp(walk->name, ".L", 2);
    return home->sh_flags & SHF_EXECINSTR &&
           (type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && !is_marker));
}

/* `home` is the symbol's section, and `base` where that was placed, or 0. */
static void add_symbol(struct symbols *symbols, const struct symbol_walk *walk, const GElf_Ehdr *file_header,
                       const GElf_Shdr *home, uint64_t base)
{
    const GElf_Sym *symbol = &walk->symbol;
    if (!is_of_kind(walk, home, symbols->kind) || (file_header->e_type == ET_REL && !base))
        return;
    uint64_t thumb_bit = file_header->e_machine == EM_ARM && symbols->kind != SYMBOLS_OF_DATA;
    uint64_t section_end = add_saturating(base ? base : home->sh_addr, home->sh_size);
    if (symbols->kind == SYMBOLS_OF_MARKERS) {
        /* A stripped binary has no markers left, but a function's address still says whether it is Thumb. */
        bool is_function = GELF_ST_TYPE(symbol->st_info) == STT_FUNC;
        const char *marker = !is_function ? walk->name : symbol->st_value & thumb_bit ? "$t" : "$a";
        symbols_add_lasting(symbols, marker, base + (symbol->st_value & ~(thumb_bit & is_function)), 0,
                            section_end, is_function ? STRENGTH_WEAK : STRENGTH_LOCAL);
        return;
    }
    unsigned binding = GELF_ST_BIND(symbol->st_info);
    enum strength strength = binding == STB_WEAK    ? STRENGTH_WEAK
                             : binding == STB_LOCAL ? STRENGTH_LOCAL
                                                    : STRENGTH_GLOBAL;
    symbols_add_lasting(symbols, walk->name, base + (symbol->st_value & ~thumb_bit), symbol->st_size,
                        section_end, strength);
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

void symbols_add_elf(struct symbols *symbols, Elf *elf, const struct table *placed)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header))
        return;
    struct section_addresses addresses = {0};
    symbols->exhausted |= !section_addresses_read(&addresses, elf, placed);
    GElf_Shdr home = {0};
    size_t home_index = SHN_UNDEF;
    for (struct symbol_walk walk = {.elf = elf}; elf_next_symbol(&walk);) {
        if (walk.symbol.st_shndx != home_index && !gelf_getshdr(elf_getscn(elf, walk.symbol.st_shndx), &home))
            continue;
        home_index = walk.symbol.st_shndx;
        add_symbol(symbols, &walk, &header, &home, section_address(&addresses, home_index));
    }
    free(addresses.list.items);
    if (symbols->kind == SYMBOLS_OF_CODE && (header.e_machine == EM_AARCH64 || header.e_machine == EM_X86_64))
        add_stubs(symbols, elf, header.e_machine);
}

Elf *elf_read_debugdata(const char *path, struct td_error *error)
{
    struct elf_file file;
    if (!elf_file_open(&file, path))
        return NULL;
    GElf_Shdr header;
    Elf_Data *data = elf_rawdata(elf_find_section(file.elf, ".gnu_debugdata", &header), NULL);
    int unpacked = data && data->d_buf ? packed_decompress_memory(data->d_buf, data->d_size, error) : -1;
    Elf *elf = unpacked >= 0 ? elf_read_symbols(os_descriptor_path(unpacked).text) : NULL;
    if (data && data->d_buf && !elf && error->status == TD_OK)
        error_set(error, TD_BAD_INPUT,
                  unpacked >= 0 ? "it holds no ELF file" : "it is not compressed with xz");
    if (unpacked >= 0)
        os_close(unpacked);
    elf_file_close(&file);
    return elf;
}
