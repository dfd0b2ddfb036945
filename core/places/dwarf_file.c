#include "core/places/dwarf_file.h"

#include "base/field_access.h"
#include "base/os.h"
#include "core/model/error.h"
#include "core/places/line_tables.h"
#include "core/places/packed.h"

#include <libdeflate.h>
#include <zstd.h>

enum { COMPRESSED_WITH_ZSTD = 2 };

enum section_use { USED_FOR_NOTHING, USED_FOR_LINES, USED_FOR_UNITS };

static enum section_use use_of(const char *name)
{
    const char *ending = !strncmp(name, ".debug_", 7)    ? name + 7
                         : !strncmp(name, ".zdebug_", 8) ? name + 8
                                                         : "";
    if (IS_ONE_OF(ending, "line", "line_str", "str"))
        return USED_FOR_LINES;
    return IS_ONE_OF(ending, "abbrev", "addr", "info", "ranges", "rnglists", "str_offsets")
               ? USED_FOR_UNITS
               : USED_FOR_NOTHING;
}

static const char *unpack_zstd(struct string packed, void *bytes, size_t *size)
{
    *size = ZSTD_decompress(bytes, *size, packed.data, packed.size);
    return ZSTD_isError(*size) ? ZSTD_getErrorName(*size) : NULL;
}

static const char *unpack_zlib(struct string packed, void *bytes, size_t *size)
{
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor)
        return OUT_OF_MEMORY;
    enum libdeflate_result result =
        libdeflate_zlib_decompress(decompressor, packed.data, packed.size, bytes, *size, NULL);
    libdeflate_free_decompressor(decompressor);
    return result == LIBDEFLATE_SUCCESS ? NULL : "its zlib data is damaged";
}

/* Unpacks `packed` into `section`, and returns why it could not, or NULL. `room` is how many more bytes may
 * be unpacked. libelf would do this, but reads zstd only from 0.189 on, and its zlib would take most of the
 * time that a first line costs. */
static const char *decompress(struct dwarf_file *file, Elf_Scn *packed, Elf_Scn *section, GElf_Shdr *header,
                              uint64_t *room)
{
    GElf_Chdr compression;
    size_t skip = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
    const Elf_Data *input = gelf_getchdr(packed, &compression) ? elf_rawdata(packed, NULL) : NULL;
    if (!input || input->d_size < skip)
        return elf_errmsg(-1);
    if (compression.ch_type != ELFCOMPRESS_ZLIB && compression.ch_type != COMPRESSED_WITH_ZSTD)
        return "its method is neither zlib nor zstd";
    if (compression.ch_size > *room)
        return "it unpacks to over 256 times the file's size";
    *room -= compression.ch_size;
    size_t size = compression.ch_size;
    void *bytes = malloc(size + 1);
    if (!bytes || !ARRAY_PUSH(file->buffers, bytes)) {
        free(bytes);
        return OUT_OF_MEMORY;
    }
    struct string data = {(const char *)input->d_buf + skip, input->d_size - skip};
    const char *fault =
        (compression.ch_type == ELFCOMPRESS_ZLIB ? unpack_zlib : unpack_zstd)(data, bytes, &size);
    if (fault)
        return fault;
    /* While the section is empty, libelf reads nothing into it. */
    header->sh_size = 0;
    header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    Elf_Data *cooked = gelf_update_shdr(section, header) ? elf_getdata(section, NULL) : NULL;
    Elf_Data *raw = elf_rawdata(section, NULL);
    if (!cooked || !raw)
        return elf_errmsg(-1);
    raw->d_buf = cooked->d_buf = bytes;
    header->sh_size = raw->d_size = cooked->d_size = size;
    return gelf_update_shdr(section, header) ? NULL : elf_errmsg(-1);
}

/* Hiding .gnu_debugaltlink also keeps libdw from opening whatever path that names. */
static void hide_sections(struct dwarf_file *file, enum section_use use)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf_next_section(file->elf, &section, &header);) {
        const char *name = elf_section_name(file->elf, &header);
        file->has_code_at_zero |= header.sh_flags & SHF_EXECINSTR && !header.sh_addr && header.sh_size;
        bool is_relocations = header.sh_type == SHT_RELA || header.sh_type == SHT_REL;
        if (strstr(name, "debug") && !is_relocations && !(header.sh_flags & SHF_ALLOC) &&
            use_of(name) == use) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
}

static bool decompress_sections(struct dwarf_file *file, int descriptor, enum section_use use, uint64_t *room,
                                struct td_error *error)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf_next_section(file->elf, &section, &header);) {
        const char *name = elf_section_name(file->elf, &header);
        if (use_of(name) != use || !(header.sh_flags & SHF_COMPRESSED) || header.sh_type == SHT_NOBITS)
            continue;
        /* libelf keeps what it has read until its handle is closed. */
        Elf *reader = elf_begin(descriptor, ELF_C_READ, NULL);
        const char *fault = decompress(file, elf_getscn(reader, elf_ndxscn(section)), section, &header, room);
        elf_end(reader);
        if (fault) {
            error_set(error, TD_BAD_INPUT, "%s cannot be decompressed: %s", name, fault);
            return false;
        }
    }
    return true;
}

/* Of a linked file. */
static void ready_line_tables(struct dwarf_file *file, const GElf_Ehdr *header, bool needs_units)
{
    Elf_Data *data = elf_getdata(elf_find_section(file->elf, ".debug_line", &(GElf_Shdr){0}), NULL);
    if (!data || !data->d_buf)
        return;
    struct cursor section = {data->d_buf, data->d_size, header->e_ident[EI_DATA] == ELFDATA2MSB, false};
    if (!file->has_code_at_zero)
        line_tables_move_dropped(section, header->e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8);
    file->lacks_units = !needs_units && line_tables_index(&file->line_tables, section);
    if (file->lacks_units)
        hide_sections(file, USED_FOR_UNITS);
}

/* The bytes that a relocation fills with an address or an offset; 0 for any other sort. */
static size_t absolute_size(unsigned machine, uint64_t type)
{
    switch (machine) {
    case EM_X86_64:
        return type == R_X86_64_64 ? 8 : type == R_X86_64_32 ? 4 : 0;
    case EM_AARCH64:
        return type == R_AARCH64_ABS64 ? 8 : type == R_AARCH64_ABS32 ? 4 : 0;
    default:
        return type == (machine == EM_ARM ? R_ARM_ABS32 : R_386_32) ? 4 : 0;
    }
}

static bool relocate(struct dwarf_file *file, const GElf_Ehdr *header, const struct table *placed,
                     struct td_error *error)
{
    unsigned machine = header->e_machine;
    if (header->e_ident[EI_DATA] != ELFDATA2LSB ||
        (machine != EM_X86_64 && machine != EM_AARCH64 && machine != EM_ARM && machine != EM_386)) {
        error_set(error, TD_BAD_INPUT, "only little-endian x86 and Arm modules can be relocated");
        return false;
    }
    file->has_code_at_zero = false;
    struct section_addresses addresses = {0};
    bool fits = section_addresses_read(&addresses, file->elf, placed);
    for (struct relocation_walk walk = {.elf = file->elf}; fits && elf_next_relocation(&walk);) {
        Elf_Data *data = elf_getdata(elf_getscn(file->elf, walk.header.sh_info), NULL);
        size_t size = absolute_size(machine, GELF_R_TYPE(walk.entry.r_info));
        if (!data || !data->d_buf || add_saturating(walk.entry.r_offset, size) > data->d_size)
            continue;
        uint8_t *bytes = (uint8_t *)data->d_buf + walk.entry.r_offset;
        uint64_t value = section_address(&addresses, walk.symbol.st_shndx) + walk.symbol.st_value +
                         (walk.has_addend ? (uint64_t)walk.entry.r_addend : load_le(bytes, size));
        memcpy(bytes, &value, size);
    }
    free(addresses.list.items);
    if (!fits)
        error_set(error, TD_NO_MEMORY, OUT_OF_MEMORY);
    return fits;
}

bool dwarf_file_open(struct dwarf_file *file, const char *path, const struct table *placed, bool needs_units,
                     struct td_error *error)
{
    struct elf_file elf;
    if (!elf_file_open(&elf, path)) {
        error_set(error, TD_IO_FAILED, "it can no longer be opened");
        return false;
    }
    file->elf = elf.elf;
    GElf_Ehdr header;
    gelf_getehdr(elf.elf, &header);
    uint64_t room = most_unpacked_size(os_file_status(elf.file).size);
    hide_sections(file, USED_FOR_NOTHING);
    bool is_ready = decompress_sections(file, elf.file, USED_FOR_LINES, &room, error);
    if (is_ready && header.e_type != ET_REL)
        ready_line_tables(file, &header, needs_units);
    is_ready = is_ready && decompress_sections(file, elf.file, USED_FOR_UNITS, &room, error) &&
               (header.e_type != ET_REL || relocate(file, &header, placed, error));
    if (is_ready && !(file->dwarf = dwarf_begin_elf(elf.elf, DWARF_C_READ, NULL)))
        error_set(error, TD_BAD_INPUT, "%s", dwarf_errmsg(-1));
    /* The debug sections are in memory by now, and there may be more binaries than descriptors. */
    elf_cntl(elf.elf, ELF_C_FDDONE);
    os_close(elf.file);
    return file->dwarf;
}

void dwarf_file_close(struct dwarf_file *file)
{
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    ARRAY_EACH (buffer, file->buffers)
        free(*buffer);
    free(file->buffers.items);
    free(file->line_tables.ranges.items);
    *file = (struct dwarf_file){0};
}
