#include "core/places/elf_file.h"

#include "base/os.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>

struct build_id build_id_make(const void *bytes, size_t size)
{
    struct build_id id = {0}, none = {0};
    id.size = (uint8_t)min_u64(size, BUILD_ID_SIZE);
    if (id.size)
        memcpy(id.bytes, bytes, id.size);
    return build_id_equal(&id, &none) ? none : id;
}

struct build_id_text build_id_spell(const struct build_id *id)
{
    struct build_id_text text = {0};
    for (size_t i = 0; i < 2 * (size_t)id->size; i++)
        text.hex[i] = "0123456789abcdef"[bit_field(id->bytes[i / 2], i % 2 ? 0 : 4, 4)];
    return text;
}

/* The kernel's own files say that they are empty, and reading some of them has effects. */
static int open_unless_empty(const char *path)
{
    return os_path_status(path).size ? os_open_regular(path) : -1;
}

static Elf *begin_elf(int file)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    GElf_Ehdr header;
    if (elf_kind(elf) == ELF_K_ELF && gelf_getehdr(elf, &header))
        return elf;
    elf_end(elf);
    return NULL;
}

bool elf_file_open(struct elf_file *elf, const char *path)
{
    elf->file = open_unless_empty(path);
    elf->elf = elf->file < 0 ? NULL : begin_elf(elf->file);
    if (!elf->elf && elf->file >= 0)
        os_close(elf->file);
    return elf->elf;
}

void elf_file_close(struct elf_file *elf)
{
    elf_end(elf->elf);
    os_close(elf->file);
}

/* Steps to the next section that can be read, starting from NULL. */
static bool next_section(Elf *elf, Elf_Scn **section, GElf_Shdr *header)
{
    while ((*section = elf_nextscn(elf, *section))) {
        if (gelf_getshdr(*section, header))
            return true;
    }
    return false;
}

static bool is_named(Elf *elf, const GElf_Shdr *header, const char *wanted)
{
    size_t names;
    const char *name = elf_getshdrstrndx(elf, &names) ? NULL : elf_strptr(elf, names, header->sh_name);
    return name && !strcmp(name, wanted);
}

static Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    Elf_Scn *section = NULL;
    while (next_section(elf, &section, header) && !is_named(elf, header, name))
        continue;
    return section;
}

static void inspect_elf(Elf *elf, struct file_facts *facts)
{
    GElf_Ehdr file_header;
    gelf_getehdr(elf, &file_header);
    facts->is_elf = true;
    facts->type = file_header.e_type;
    facts->machine = file_header.e_machine;

    bool has_code = false, lost_code = false;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; next_section(elf, &section, &header);) {
        bool is_there = header.sh_type != SHT_NOBITS;
        facts->has_sections |= is_named(elf, &header, ".text");
        if (header.sh_flags & SHF_EXECINSTR && is_there) {
            facts->code.first = has_code ? min_u64(facts->code.first, header.sh_offset) : header.sh_offset;
            facts->code.last =
                max_u64(facts->code.last, add_saturating(header.sh_offset, max_u64(header.sh_size, 1) - 1));
            has_code = true;
        }
        lost_code |= header.sh_flags & SHF_EXECINSTR && !is_there;
        if (header.sh_type == SHT_SYMTAB)
            facts->contents |= CONTENT_SYMBOLS;
        if (is_there && (is_named(elf, &header, ".debug_line") || is_named(elf, &header, ".zdebug_line")))
            facts->contents |= CONTENT_LINES;
    }
    if (lost_code && !has_code)
        facts->contents &= ~(unsigned)CONTENT_CODE;

    const void *id;
    ssize_t id_size = dwelf_elf_gnu_build_id(elf, &id);
    if (id_size > 0)
        facts->id = build_id_make(id, (size_t)id_size);
    const char *link = dwelf_elf_gnu_debuglink(elf, &facts->debug_crc);
    if (link && !strchr(link, '/'))
        snprintf(facts->debug_link, sizeof facts->debug_link, "%s", link);
}

bool file_inspect(const char *path, struct file_facts *facts)
{
    int file = open_unless_empty(path);
    if (file < 0)
        return false;
    *facts = (struct file_facts){.size = os_file_status(file).size, .contents = CONTENT_CODE};
    Elf *elf = begin_elf(file);
    if (elf)
        inspect_elf(elf, facts);
    elf_file_close(&(struct elf_file){file, elf});
    return true;
}

bool file_has_crc(const char *path, uint32_t crc)
{
    int file = open_unless_empty(path);
    if (file < 0)
        return false;
    uint32_t steps[256], sum = UINT32_MAX;
    for (uint32_t byte = 0; byte < COUNT_OF(steps); byte++) {
        steps[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            steps[byte] = steps[byte] >> 1 ^ (steps[byte] & 1 ? 0xedb88320 : 0);
    }
    uint8_t block[KIB(16)];
    for (int64_t count; (count = os_read(file, block, sizeof block)) > 0;) {
        for (int64_t i = 0; i < count; i++)
            sum = steps[(sum ^ block[i]) & 0xff] ^ sum >> 8;
    }
    os_close(file);
    return ~sum == crc;
}

bool segments_read(struct segments *segments, const char *path)
{
    struct elf_file elf;
    if (!elf_file_open(&elf, path))
        return true;
    uint64_t file_size = os_file_status(elf.file).size;
    bool fits = true;
    GElf_Phdr header;
    for (int i = 0; fits && gelf_getphdr(elf.elf, i, &header); i++) {
        if (header.p_type != PT_LOAD || !header.p_filesz || header.p_offset >= file_size)
            continue;
        uint64_t size = min_u64(header.p_filesz, file_size - header.p_offset);
        fits = ARRAY_PUSH(segments->list, (struct segment){header.p_vaddr, header.p_offset, size});
    }
    elf_file_close(&elf);
    return fits;
}

const struct segment *segment_at_address(const struct segments *segments, uint64_t address)
{
    ARRAY_EACH (segment, segments->list) {
        if (address - segment->address < segment->size)
            return segment;
    }
    return NULL;
}

const struct segment *segment_at_offset(const struct segments *segments, uint64_t offset)
{
    ARRAY_EACH (segment, segments->list) {
        if (offset - segment->offset < segment->size)
            return segment;
    }
    return NULL;
}

/* The defined symbols of both tables, one after another. */
struct symbol_walk {
    Elf *elf;
    Elf_Scn *section;
    GElf_Shdr header;
    Elf_Data *data;
    int index;
    GElf_Sym symbol;
    const char *name;
};

static bool next_symbol(struct symbol_walk *walk)
{
    for (;;) {
        while (walk->data && gelf_getsym(walk->data, walk->index++, &walk->symbol)) {
            walk->name = elf_strptr(walk->elf, walk->header.sh_link, walk->symbol.st_name);
            if (walk->name && *walk->name && walk->symbol.st_shndx != SHN_UNDEF)
                return true;
        }
        if (!next_section(walk->elf, &walk->section, &walk->header))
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
    while (!found && next_symbol(&walk))
        found = !strcmp(walk.name, name);
    if (found)
        *address = walk.symbol.st_value;
    elf_file_close(&elf);
    return found;
}

static void add_symbol(struct symbols *symbols, const struct symbol_walk *walk, const GElf_Ehdr *file_header)
{
    const GElf_Sym *symbol = &walk->symbol;
    unsigned type = GELF_ST_TYPE(symbol->st_info), binding = GELF_ST_BIND(symbol->st_info);
    bool is_marker = walk->name[0] == '$' || !strncmp(walk->name, ".L", 2);
    if (type != STT_FUNC && type != STT_GNU_IFUNC && (type != STT_NOTYPE || is_marker))
        return;
    GElf_Shdr home;
    if (!gelf_getshdr(elf_getscn(walk->elf, symbol->st_shndx), &home) || !(home.sh_flags & SHF_EXECINSTR) ||
        (file_header->e_type == ET_REL && !is_named(walk->elf, &home, ".text")))
        return;
    uint64_t thumb_bit = file_header->e_machine == EM_ARM;
    uint32_t strength = binding == STB_WEAK    ? STRENGTH_WEAK
                        : binding == STB_LOCAL ? STRENGTH_LOCAL
                                               : STRENGTH_GLOBAL;
    symbols_add(symbols, (struct string){walk->name, strcspn(walk->name, "@")}, symbol->st_value & ~thumb_bit,
                symbol->st_size, add_saturating(home.sh_addr, home.sh_size), strength);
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
    if (find_section(elf, ".plt.sec", &plt))
        head_size = 0;
    else if (!find_section(elf, ".plt", &plt))
        return;
    Elf_Data *entries = elf_getdata(find_section(elf, ".rela.plt", &relocations), NULL);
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

void symbols_add_elf(struct symbols *symbols, const char *path)
{
    struct elf_file elf;
    if (!elf_file_open(&elf, path))
        return;
    GElf_Ehdr header;
    gelf_getehdr(elf.elf, &header);
    for (struct symbol_walk walk = {.elf = elf.elf}; next_symbol(&walk);)
        add_symbol(symbols, &walk, &header);
    if (header.e_machine == EM_AARCH64 || header.e_machine == EM_X86_64)
        add_stubs(symbols, elf.elf, header.e_machine);
    elf_file_close(&elf);
}
