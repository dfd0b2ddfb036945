#include "core/places/unwind_tables.h"

#include "base/cursor.h"
#include "base/sort.h"
#include "core/places/elf_file.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

struct table_section {
    Elf_Data *data;
    uint64_t address;
};

struct reading {
    struct unwind_tables *tables;
    const unsigned char *identification;
    struct table_section frames, exceptions; /* the second may have no data */
    struct table_section stubs[3];
    size_t bytes_left; /* of call sites; many functions could otherwise point to one long table */
};

/* How a CIE says that its FDEs are encoded. */
struct encodings {
    Dwarf_Off offset;
    uint8_t address, table;
    bool has_augmentation;
};

/* The cursor lies in `section`. A value of 0 stands for none, and stays so. */
static uint64_t take_encoded(const struct reading *reading, const struct table_section *section,
                             struct cursor *cursor, uint8_t encoding)
{
    uint64_t here = section->address + (uint64_t)(cursor->next - (const uint8_t *)section->data->d_buf),
             value;
    unsigned form = encoding & 7U;
    if (form == DW_EH_PE_uleb128) {
        value = cursor_leb128(cursor, encoding & DW_EH_PE_signed);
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
    struct encodings encodings = {offset, DW_EH_PE_absptr, DW_EH_PE_omit, false};
    Dwarf_CFI_Entry entry;
    Dwarf_Off next;
    if (dwarf_next_cfi(reading->identification, reading->frames.data, true, offset, &next, &entry) ||
        !dwarf_cfi_cie_p(&entry) || *entry.cie.augmentation != 'z')
        return encodings;
    encodings.has_augmentation = true;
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
        cursor_leb128(&table, false); /* where the types lie */
    encoding = cursor_u8(&table);
    uint64_t size = cursor_leb128(&table, false);
    table.left = min_u64(min_u64(size, table.left), reading->bytes_left);
    reading->bytes_left -= table.left;
    while (table.left && !table.overrun) {
        uint64_t begin = function + take_encoded(reading, section, &table, encoding);
        uint64_t end = begin + take_encoded(reading, section, &table, encoding);
        uint64_t pad = take_encoded(reading, section, &table, encoding);
        cursor_leb128(&table, false); /* what is done there */
        if (pad && !table.overrun &&
            !ARRAY_PUSH(reading->tables->sites, (struct call_site){begin, end, pad_base + pad}))
            return false;
    }
    return true;
}

static bool is_plt(const struct reading *reading, uint64_t address)
{
    for (size_t i = 0; i < COUNT_OF(reading->stubs); i++)
        if (reading->stubs[i].data && address - reading->stubs[i].address < reading->stubs[i].data->d_size)
            return true;
    return false;
}

/* Whether an FDE's first instruction changes the rules that hold just after a call. */
static bool starts_in_frame(uint8_t opcode)
{
    return (opcode & 0xc0) == DW_CFA_offset || (opcode >= DW_CFA_def_cfa && opcode <= DW_CFA_expression);
}

static bool read_function(struct reading *reading, const struct encodings *encodings, const Dwarf_FDE *entry)
{
    const struct table_section *frames = &reading->frames;
    struct cursor body = {.next = entry->start, .left = (size_t)(entry->end - entry->start)};
    uint64_t begin = take_encoded(reading, frames, &body, encodings->address);
    uint64_t size = take_encoded(reading, frames, &body, encodings->address & 0x0f);
    uint64_t augmentation_size = encodings->has_augmentation ? cursor_leb128(&body, false) : 0;
    struct cursor augmentation = body;
    if (!cursor_take(&body, augmentation_size) || body.overrun || !begin || !size || is_plt(reading, begin))
        return true;
    struct unwind_range range = {begin, add_saturating(begin, size), starts_in_frame(cursor_u8(&body))};
    uint64_t table = encodings->table == DW_EH_PE_omit || !reading->bytes_left
                         ? 0
                         : take_encoded(reading, frames, &augmentation, encodings->table);
    return ARRAY_PUSH(reading->tables->ranges, range) &&
           (!table || augmentation.overrun || read_call_sites(reading, begin, table));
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
        if (!read_function(reading, &encodings, &entry.fde))
            return false;
    }
    return true;
}

static struct table_section find_section(Elf *elf, const char *name)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_find_section(elf, name, &header);
    Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    return data && data->d_buf ? (struct table_section){data, header.sh_addr} : (struct table_section){0};
}

bool unwind_tables_read(struct unwind_tables *tables, const char *path)
{
    struct elf_file file;
    if (!elf_file_open(&file, path))
        return true;
    struct reading reading = {
        .tables = tables,
        .identification = (const unsigned char *)elf_getident(file.elf, NULL),
        .frames = find_section(file.elf, ".eh_frame"),
        .exceptions = find_section(file.elf, ".gcc_except_table"),
        .stubs = {find_section(file.elf, ".plt"), find_section(file.elf, ".plt.sec"),
                  find_section(file.elf, ".plt.got")},
    };
    reading.bytes_left = reading.exceptions.data ? reading.exceptions.data->d_size : 0;
    bool fits = !reading.identification || !reading.frames.data || read_functions(&reading);
    elf_file_close(&file);
    ARRAY_SORT(tables->ranges, compare_leading_keys);
    ARRAY_SORT(tables->sites, compare_leading_keys);
    return fits;
}

void unwind_tables_free(struct unwind_tables *tables)
{
    free(tables->ranges.items);
    free(tables->sites.items);
}

const struct unwind_range *unwind_tables_find_range(const struct unwind_tables *tables, uint64_t address)
{
    size_t rank = ARRAY_RANK(tables->ranges, begin, address);
    return rank && address < tables->ranges.items[rank - 1].end ? &tables->ranges.items[rank - 1] : NULL;
}

uint64_t unwind_tables_find_landing_pad(const struct unwind_tables *tables, uint64_t address)
{
    size_t rank = ARRAY_RANK(tables->sites, begin, address);
    return rank && address < tables->sites.items[rank - 1].end ? tables->sites.items[rank - 1].landing_pad
                                                               : 0;
}
