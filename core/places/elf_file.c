#include "core/places/elf_file.h"

#include "base/cursor.h"
#include "base/os.h"
#include "base/utf8.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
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

bool elf_next_section(Elf *elf, Elf_Scn **section, GElf_Shdr *header)
{
    while ((*section = elf_nextscn(elf, *section))) {
        if (gelf_getshdr(*section, header))
            return true;
    }
    return false;
}

const char *elf_section_name(Elf *elf, const GElf_Shdr *header)
{
    size_t names;
    const char *name = elf_getshdrstrndx(elf, &names) ? NULL : elf_strptr(elf, names, header->sh_name);
    return name ? name : "";
}

Elf_Scn *elf_find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    Elf_Scn *section = NULL;
    while (elf_next_section(elf, &section, header) && !elf_section_is(elf, header, name))
        continue;
    return section;
}

/* The section holds a path, a NUL and a build-id. */
static void inspect_supplement_link(Elf *elf, struct file_facts *facts)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(elf_find_section(elf, ".gnu_debugaltlink", &header), NULL);
    struct cursor link = {.next = data ? data->d_buf : NULL, .left = data && data->d_buf ? data->d_size : 0};
    struct string path = cursor_string(&link);
    memcpy(facts->supplement, path.data, min_u64(path.size, sizeof facts->supplement - 1));
    facts->supplement_id = build_id_make(link.next, link.left);
}

/* `bytes` are a file's first, so they may end inside a character. */
static bool is_text(const uint8_t *bytes, size_t size, bool is_whole)
{
    enum { LONGEST_CHARACTER = 4 };
    for (size_t at = 0, length; at + (is_whole ? 0 : LONGEST_CHARACTER) < size; at += length) {
        uint32_t code;
        length = utf8_character_at(bytes + at, size - at, &code);
        if (!length || (code < ' ' && (code < '\t' || code > '\r')))
            return false;
    }
    return memchr(bytes, '\n', size);
}

/* An arm64 kernel's Image is a PE file too, but it lies in memory as it does on disk. */
static const char *foreign_format(int file)
{
    uint8_t start[1024] = {0}, signature[4] = {0};
    int64_t size = os_read_at(file, start, sizeof start, 0);
    if (!memcmp(start, "MZ", 2) && memcmp(start + 0x38, "ARM\x64", 4) != 0) {
        os_read_at(file, signature, sizeof signature, load_le(start + 0x3c, 4));
        if (!memcmp(signature, "PE\0\0", 4) || !memcmp(start, "MZ\x90\0", 4))
            return "is a PE file, which tracedump does not read";
    }
    const char *const known[][2] = {
        {"Microsoft C/C++ ", "is a PDB file, which tracedump does not read"},
        {"\xcf\xfa\xed\xfe", "is a Mach-O file, which tracedump does not read"},
        {"\xce\xfa\xed\xfe", "is a Mach-O file, which tracedump does not read"},
        {"!<arch>\n", "is a static library"},
        {"#!/", "is a script"},
        {"#! /", "is a script"},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (!memcmp(start, known[i][0], strlen(known[i][0])))
            return known[i][1];
    }
    return size > 0 && is_text(start, (size_t)size, (size_t)size < sizeof start) ? "is text" : NULL;
}

static void inspect_elf(Elf *elf, struct file_facts *facts)
{
    GElf_Ehdr file_header;
    gelf_getehdr(elf, &file_header);
    facts->is_elf = true;
    facts->is_32_bit = gelf_getclass(elf) == ELFCLASS32;
    facts->type = file_header.e_type;
    facts->machine = file_header.e_machine;
    facts->entry = file_header.e_entry;
    facts->is_cut = add_saturating(file_header.e_shoff,
                                   (uint64_t)file_header.e_shnum * file_header.e_shentsize) > facts->size;

    bool has_code = false, lost_code = false;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf_next_section(elf, &section, &header);) {
        bool is_there = header.sh_type != SHT_NOBITS;
        facts->has_sections |= elf_section_is(elf, &header, ".text");
        if (header.sh_flags & SHF_EXECINSTR && is_there) {
            facts->code.first = has_code ? min_u64(facts->code.first, header.sh_offset) : header.sh_offset;
            facts->code.last =
                max_u64(facts->code.last, add_saturating(header.sh_offset, max_u64(header.sh_size, 1) - 1));
            has_code = true;
        }
        lost_code |= header.sh_flags & SHF_EXECINSTR && !is_there;
        if (header.sh_type == SHT_SYMTAB)
            facts->contents |= CONTENT_SYMBOLS;
        if (is_there &&
            (elf_section_is(elf, &header, ".debug_line") || elf_section_is(elf, &header, ".zdebug_line")))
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
    if (facts->contents & CONTENT_LINES)
        inspect_supplement_link(elf, facts);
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
    else
        facts->foreign = foreign_format(file);
    elf_file_close(&(struct elf_file){file, elf});
    return true;
}

static uint32_t crc_of(const char *path, struct td_span part)
{
    int file = open_unless_empty(path);
    uint32_t sum = 0;
    uint8_t block[KIB(32)];
    int64_t count;
    for (uint64_t at = part.first;
         file >= 0 && at <= part.last &&
         (count = os_read_at(file, block, min_u64(sizeof block - 1, part.last - at) + 1, at)) > 0;
         at += (uint64_t)count)
        sum = libdeflate_crc32(sum, block, (size_t)count);
    if (file >= 0)
        os_close(file);
    return sum;
}

bool files_are_copies(const char *path, const struct file_facts *facts, const char *other_path,
                      const struct file_facts *other)
{
    if (facts->id.size && other->id.size)
        return build_id_equal(&facts->id, &other->id);
    /* Two builds can have the same code and other names or lines, so only stripping excuses a difference. */
    bool is_one_stripped = facts->contents != other->contents;
    if (is_one_stripped && facts->code.last)
        return !memcmp(&facts->code, &other->code, sizeof facts->code) &&
               crc_of(path, facts->code) == crc_of(other_path, facts->code);
    return facts->size == other->size &&
           file_has_crc(other_path, crc_of(path, (struct td_span){0, UINT64_MAX}));
}

bool file_has_crc(const char *path, uint32_t crc)
{
    return crc_of(path, (struct td_span){0, UINT64_MAX}) == crc;
}

static bool read_segments(struct segments *segments, const char *path, bool as_in_memory)
{
    struct elf_file elf;
    if (!elf_file_open(&elf, path))
        return true;
    uint64_t file_size = os_file_status(elf.file).size;
    bool fits = true;
    GElf_Phdr header;
    for (int i = 0; fits && gelf_getphdr(elf.elf, i, &header); i++) {
        uint64_t size = as_in_memory
                            ? header.p_memsz
                            : min_u64(header.p_filesz, file_size - min_u64(header.p_offset, file_size));
        if (header.p_type == PT_LOAD && size)
            fits = ARRAY_PUSH(segments->list,
                              (struct segment){header.p_vaddr, header.p_offset, size, header.p_flags & PF_X});
    }
    elf_file_close(&elf);
    return fits;
}

bool segments_read(struct segments *segments, const char *path)
{
    return read_segments(segments, path, false);
}

bool segments_read_memory(struct segments *segments, const char *path)
{
    return read_segments(segments, path, true);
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

struct table_key section_key(struct table *seen, Elf *elf, const GElf_Shdr *header)
{
    const char *name = elf_section_name(elf, header);
    struct table_key key = table_key_of(name, strlen(name));
    key.a += header->sh_size;
    struct {
        struct table_key key;
        uint64_t count;
    } *namesakes = table_find_or_add(seen, sizeof *namesakes, key);
    key.b += namesakes ? namesakes->count++ : UINT32_MAX;
    return key;
}

bool section_addresses_read(struct section_addresses *addresses, Elf *elf, const struct table *placed)
{
    struct table seen = {0};
    bool fits = ARRAY_PUSH(addresses->list, 0);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; fits && (section = elf_nextscn(elf, section));) {
        const struct placed_section *found =
            gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR
                ? table_find(placed, sizeof *found, section_key(&seen, elf, &header))
                : NULL;
        fits = ARRAY_PUSH(addresses->list, found ? found->address : 0);
    }
    table_free(&seen);
    return fits;
}

bool elf_next_relocation(struct relocation_walk *walk)
{
    for (;;) {
        GElf_Rel plain;
        walk->has_addend = walk->header.sh_type == SHT_RELA;
        if (walk->entries && walk->has_addend && gelf_getrela(walk->entries, walk->index++, &walk->entry))
            break;
        if (walk->entries && !walk->has_addend && gelf_getrel(walk->entries, walk->index++, &plain)) {
            walk->entry = (GElf_Rela){plain.r_offset, plain.r_info, 0};
            break;
        }
        if (!elf_next_section(walk->elf, &walk->section, &walk->header))
            return false;
        GElf_Shdr target;
        bool is_wanted = (walk->header.sh_type == SHT_RELA || walk->header.sh_type == SHT_REL) &&
                         gelf_getshdr(elf_getscn(walk->elf, walk->header.sh_info), &target) &&
                         target.sh_type != SHT_NOBITS &&
                         (target.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == walk->target_flags;
        walk->entries = is_wanted ? elf_getdata(walk->section, NULL) : NULL;
        walk->index = 0;
    }
    Elf_Scn *table = elf_getscn(walk->elf, walk->header.sh_link);
    GElf_Shdr table_header;
    walk->symbol_name = NULL;
    if (gelf_getshdr(table, &table_header) &&
        gelf_getsym(elf_getdata(table, NULL), (int)GELF_R_SYM(walk->entry.r_info), &walk->symbol))
        walk->symbol_name = elf_strptr(walk->elf, table_header.sh_link, walk->symbol.st_name);
    if (!walk->symbol_name) {
        walk->symbol = (GElf_Sym){0};
        walk->symbol_name = "";
    }
    return true;
}
