#include "core/places/module_code.h"

#include "base/sort.h"
#include "core/places/kernel.h"

#include <errno.h>

/* Readers cache the file by the page, so no page may grow after it was written. */
enum { STORE_PAGE = 4096, OPERAND_SIZE = 4, X86_CALL = 0xe8, X86_JUMP = 0xe9 };

struct relocator {
    struct image *image;
    Elf *elf;
    struct section_addresses addresses;
    bool has_ftrace_sites;
    ARRAY(uint64_t) holes; /* the addresses of operands that stay unknown */
};

/* Where a branch keeps the distance to its target, in a 32-bit word. */
struct operand {
    unsigned lowest_bit, width; /* the width is 0 if the relocation is not a branch's */
    unsigned scale_bits;
};

/* The byte ahead of a data operand is a ModRM byte, which is never one of these opcodes. */
static bool follows_x86_branch(const uint8_t *code, uint64_t offset)
{
    return offset && (code[offset - 1] == X86_CALL || code[offset - 1] == X86_JUMP ||
                      (offset > 1 && code[offset - 2] == 0x0f && code[offset - 1] >> 4 == 8));
}

static struct operand branch_operand(unsigned machine, const GElf_Rela *entry, const uint8_t *code)
{
    uint64_t type = GELF_R_TYPE(entry->r_info);
    if (machine == EM_X86_64) {
        bool is_relative = type == R_X86_64_PLT32 || type == R_X86_64_PC32;
        return (struct operand){0, is_relative && follows_x86_branch(code, entry->r_offset) ? 32 : 0, 0};
    }
    if (type == R_AARCH64_CALL26 || type == R_AARCH64_JUMP26)
        return (struct operand){0, 26, 2};
    return (struct operand){5, type == R_AARCH64_CONDBR19 ? 19 : type == R_AARCH64_TSTBR14 ? 14 : 0, 2};
}

/* False if the distance does not fit. The kernel then goes through a veneer, whose address is not known. */
static bool write_operand(uint8_t *bytes, struct operand operand, uint64_t distance)
{
    unsigned bits = operand.width + operand.scale_bits;
    if (distance + BIT(bits - 1) >= BIT(bits))
        return false;
    uint64_t word = load_le(bytes, OPERAND_SIZE) & ~(low_bits(operand.width) << operand.lowest_bit);
    word |= bit_field(distance, operand.scale_bits, operand.width) << operand.lowest_bit;
    memcpy(bytes, &word, OPERAND_SIZE);
    return true;
}

/* 0 if it is not known. */
static uint64_t symbol_address(const struct relocator *relocator, const struct relocation_walk *walk)
{
    if (walk->symbol.st_shndx == SHN_UNDEF)
        return kernel_export_address(relocator->image->catalog, walk->symbol_name);
    uint64_t section = section_address(&relocator->addresses, walk->symbol.st_shndx);
    return section ? section + walk->symbol.st_value : 0;
}

/* False when memory runs out. */
static bool relocate(struct relocator *relocator, const struct relocation_walk *walk)
{
    static const uint8_t x86_nop[] = {0x0f, 0x1f, 0x44, 0x00, 0x00};
    uint64_t section = section_address(&relocator->addresses, walk->header.sh_info);
    Elf_Data *data = section ? elf_rawdata(elf_getscn(relocator->elf, walk->header.sh_info), NULL) : NULL;
    uint64_t offset = walk->entry.r_offset;
    if (!data || !data->d_buf || add_saturating(offset, OPERAND_SIZE) > data->d_size)
        return true;
    uint8_t *code = data->d_buf;
    unsigned machine = relocator->image->facts->machine;
    struct operand operand = branch_operand(machine, &walk->entry, code);
    if (!operand.width)
        return true;
    /* The kernel takes ftrace's calls out as it loads a module. */
    if (machine == EM_X86_64 && relocator->has_ftrace_sites && !strcmp(walk->symbol_name, "__fentry__")) {
        memcpy(code + offset - 1, x86_nop, sizeof x86_nop);
        return true;
    }
    uint64_t target = walk->has_addend ? symbol_address(relocator, walk) : 0;
    uint64_t distance = target + (uint64_t)walk->entry.r_addend - (section + offset);
    return (target && write_operand(code + offset, operand, distance)) ||
           ARRAY_PUSH(relocator->holes, section + offset);
}

/* Appends to the catalog's file of module code. */
static bool store(struct catalog *catalog, const Elf_Data *data, uint64_t *position)
{
    static const uint8_t padding[STORE_PAGE];
    if (catalog->module_code < 0 && (catalog->module_code = os_open_temporary()) >= 0)
        catalog->module_code_path =
            catalog_format(catalog, "%s", os_descriptor_path(catalog->module_code).text);
    if (!catalog->module_code_path)
        return false;
    *position = os_position(catalog->module_code);
    return data ? os_write(catalog->module_code, data->d_buf, data->d_size)
                : os_write(catalog->module_code, padding, -*position % STORE_PAGE);
}

/* Adds the parts of a stored section that lie between its holes. */
static bool add_parts(struct relocator *relocator, struct segment whole)
{
    const uint64_t *holes = relocator->holes.items, end = add_saturating(whole.address, whole.size);
    size_t count = relocator->holes.count;
    size_t next = count ? array_rank(holes, count, sizeof *holes, whole.address - 1) : 0;
    for (uint64_t start = whole.address; start < end; next++) {
        uint64_t stop = next < count ? min_u64(holes[next], end) : end;
        struct segment part = {start, whole.offset + (start - whole.address), stop - start, true};
        if (stop > start && !ARRAY_PUSH(relocator->image->relocated.list, part))
            return false;
        start = add_saturating(stop, OPERAND_SIZE);
    }
    return true;
}

static bool relocate_and_store(struct relocator *relocator)
{
    struct catalog *catalog = relocator->image->catalog;
    GElf_Shdr header;
    relocator->has_ftrace_sites = elf_find_section(relocator->elf, "__mcount_loc", &header);
    if (!section_addresses_read(&relocator->addresses, relocator->elf, &relocator->image->placed_sections))
        return false;
    for (struct relocation_walk walk = {.elf = relocator->elf, .target_flags = SHF_ALLOC | SHF_EXECINSTR};
         elf_next_relocation(&walk);) {
        if (!relocate(relocator, &walk))
            return false;
    }
    ARRAY_SORT(relocator->holes, compare_leading_keys);
    uint64_t position;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(relocator->elf, section));) {
        uint64_t address = section_address(&relocator->addresses, elf_ndxscn(section));
        Elf_Data *data = address ? elf_rawdata(section, NULL) : NULL;
        if (data && data->d_buf &&
            !(store(catalog, data, &position) &&
              add_parts(relocator, (struct segment){address, position, data->d_size, true})))
            return false;
    }
    return store(catalog, NULL, &position);
}

void module_relocate(struct image *image)
{
    unsigned machine = image->facts->machine;
    struct elf_file file;
    if ((machine != EM_X86_64 && machine != EM_AARCH64) || !elf_file_open(&file, image->path))
        return;
    struct relocator relocator = {.image = image, .elf = file.elf};
    if (!relocate_and_store(&relocator) && catalog_allocated(image->catalog, errno != ENOMEM)) {
        catalog_warn(image->catalog, "%s gives no code: no temporary file can hold it: %s", image->origin,
                     strerror(errno));
        image->relocated.list.count = 0;
    }
    free(relocator.addresses.list.items);
    free(relocator.holes.items);
    elf_file_close(&file);
}
