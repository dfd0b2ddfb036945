#include "core/places/landing_pads.h"
#include "base/cursor.h"
#include "core/places/elf_file.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

struct table_section {
    Elf_Data *data;
    uint64_t address;
};

struct reading {
    struct landing_pads *pads;
    const unsigned char *identification;
    struct table_section frames, exceptions;
    size_t bytes_left; /* of call sites; many functions could otherwise point to one long table */
};

/* How a CIE says that its FDEs are encoded. */
struct encodings {
    Dwarf_Off offset;
    uint8_t address, table;
};

static uint64_t take_leb128(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && byte & 0x40 ? value | ~low_bits(shift + 7) : value;
    }
    return value;
}

/* The cursor lies in `section`. A value of 0 stands for none, and stays so. */
static uint64_t take_encoded(const struct reading *reading, const struct table_section *section,
                             struct cursor *cursor, uint8_t encoding)
{
    uint64_t here = section->address + (uint64_t)(cursor->next - (const uint8_t *)section->data->d_buf),
             value;
    unsigned form = encoding & 7U;
    if (form == DW_EH_PE_uleb128) {
        value = take_leb128(cursor, encoding & DW_EH_PE_signed);
    } else {
        unsigned size = form ? 1U << (min_u64(form, DW_EH_PE_udata8) - 1)
                        : reading->identification[EI_CLASS] == ELFCLASS32 ? 4
                                                                          : 8;
        uint64_t sign = encoding & DW_EH_PE_signed ? BIT(8 * size - 1) : 0;
        value = (cursor_number(cursor, size) ^ sign) - sign;
    }
    return value && (encoding & 0x70) == DW_EH_PE_pcrel ? here + value : value;
}

static struct encodings read_encodings(const struct reading *reading, Dwarf_Off offset)
{
    struct encodings encodings = {offset, DW_EH_PE_absptr, DW_EH_PE_omit};
    Dwarf_CFI_Entry entry;
    Dwarf_Off next;
    if (dwarf_next_cfi(reading->identification, reading->frames.data, true, offset, &next, &entry) ||
        !dwarf_cfi_cie_p(&entry) || *entry.cie.augmentation != 'z')
        return encodings;
    struct cursor data = {.next = entry.cie.augmentation_data, .left = entry.cie.augmentation_data_size};
    for (const char *letter = entry.cie.augmentation + 1; *letter && data.left; letter++)
        if (*letter == 'R')
            encodings.address = cursor_u8(&data);
        else if (*letter == 'L')
            encodings.table = cursor_u8(&data);
        else if (*letter == 'P')
            take_encoded(reading, &reading->frames, &data, cursor_u8(&data));
    return encodings;
}

static bool read_call_sites(struct reading *reading, uint64_t function, uint64_t table_address)
{
    const struct table_section *section = &reading->exceptions;
    struct cursor table = {.next = section->data->d_buf, .left = section->data->d_size};
    if (!cursor_take(&table, table_address - section->address))
        return true;
    uint8_t encoding = cursor_u8(&table);
    uint64_t pad_base =
        encoding == DW_EH_PE_omit ? function : take_encoded(reading, section, &table, encoding);
    if (cursor_u8(&table) != DW_EH_PE_omit)
        take_leb128(&table, false); /* where the types lie */
    encoding = cursor_u8(&table);
    uint64_t size = take_leb128(&table, false);
    table.left = min_u64(min_u64(size, table.left), reading->bytes_left);
    reading->bytes_left -= table.left;
    while (table.left && !table.overrun) {
        uint64_t begin = function + take_encoded(reading, section, &table, encoding);
        uint64_t end = begin + take_encoded(reading, section, &table, encoding);
        uint64_t pad = take_encoded(reading, section, &table, encoding);
        take_leb128(&table, false); /* what is done there */
        if (pad && !table.overrun &&
            !ARRAY_PUSH(reading->pads->sites, (struct call_site){begin, end, pad_base + pad}))
            return false;
    }
    return true;
}

static bool read_functions(struct reading *reading)
{
    struct encodings encodings = {.offset = UINT64_MAX};
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next;
         !dwarf_next_cfi(reading->identification, reading->frames.data, true, offset, &next, &entry);
         offset = next) {
        if (dwarf_cfi_cie_p(&entry))
            continue;
        if (encodings.offset != entry.fde.CIE_pointer)
            encodings = read_encodings(reading, entry.fde.CIE_pointer);
        if (encodings.table == DW_EH_PE_omit)
            continue;
        struct cursor body = {.next = entry.fde.start, .left = (size_t)(entry.fde.end - entry.fde.start)};
        uint64_t function = take_encoded(reading, &reading->frames, &body, encodings.address);
        take_encoded(reading, &reading->frames, &body, encodings.address); /* its size */
        take_leb128(&body, false);
        uint64_t table = take_encoded(reading, &reading->frames, &body, encodings.table);
        if (table && !body.overrun && !read_call_sites(reading, function, table))
            return false;
    }
    return true;
}

static bool find_section(Elf *elf, const char *name, struct table_section *found)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_find_section(elf, name, &header);
    *found =
        (struct table_section){section ? elf_rawdata(section, NULL) : NULL, section ? header.sh_addr : 0};
    return found->data && found->data->d_buf;
}

static int compare_sites(const void *a, const void *b)
{
    return compare_u64(((const struct call_site *)a)->begin, ((const struct call_site *)b)->begin);
}

bool landing_pads_read(struct landing_pads *pads, const char *path)
{
    struct elf_file file;
    if (!elf_file_open(&file, path))
        return true;
    struct reading reading = {.pads = pads,
                              .identification = (const unsigned char *)elf_getident(file.elf, NULL)};
    bool has_tables = reading.identification && find_section(file.elf, ".eh_frame", &reading.frames) &&
                      find_section(file.elf, ".gcc_except_table", &reading.exceptions);
    reading.bytes_left = has_tables ? reading.exceptions.data->d_size : 0;
    bool fits = !has_tables || read_functions(&reading);
    elf_file_close(&file);
    ARRAY_SORT(pads->sites, compare_sites);
    return fits;
}

uint64_t landing_pads_find(const struct landing_pads *pads, uint64_t address)
{
    size_t rank = ARRAY_RANK(pads->sites, begin, address);
    return rank && address < pads->sites.items[rank - 1].end ? pads->sites.items[rank - 1].landing_pad : 0;
}
