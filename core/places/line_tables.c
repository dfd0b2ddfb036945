#include "core/places/line_tables.h"

#include <dwarf.h>

struct line_table {
    uint32_t offset;
    uint16_t version;
    struct cursor header; /* from its minimum_instruction_length on */
    struct cursor program;
};

static struct line_table take_table(struct cursor *section)
{
    uint64_t size = cursor_u32(section);
    size_t offset_size = size == UINT32_MAX ? 8 : 4;
    struct line_table table = {.program =
                                   cursor_slice(section, offset_size == 8 ? cursor_u64(section) : size, 1)};
    table.version = cursor_u16(&table.program);
    cursor_take(&table.program, table.version >= 5 ? 2 : 0); /* the sizes of an address and a segment */
    table.header = cursor_slice(&table.program, cursor_number(&table.program, offset_size), 1);
    return table;
}

void line_tables_move_dropped(struct cursor section, uint8_t address_size)
{
    const uint8_t set_zero[3 + 8] = {0, (uint8_t)(1 + address_size), DW_LNE_set_address};
    while (section.left) {
        struct cursor program = take_table(&section).program;
        for (uint8_t *found;
             program.left && (found = memmem(program.next, program.left, set_zero, 3U + address_size));) {
            found[section.swapped ? 3 : 2 + address_size] = 0xf8;
            cursor_take(&program, (uint64_t)(found - program.next) + 3 + address_size);
        }
    }
}

/* What a table's opcodes do to the address, and how many operands each has. */
struct opcodes {
    uint8_t instruction_size, first_special;
    uint8_t operand_counts[UINT8_MAX + 1];
    uint16_t advances[UINT8_MAX + 1];
};

static bool read_opcodes(struct opcodes *opcodes, struct cursor header)
{
    *opcodes = (struct opcodes){.instruction_size = cursor_u8(&header)};
    uint8_t operations_per_instruction = cursor_u8(&header);
    cursor_take(&header, 2); /* default_is_stmt and line_base */
    unsigned line_range = cursor_u8(&header), first = opcodes->first_special = cursor_u8(&header);
    for (unsigned opcode = 1; opcode < first; opcode++)
        opcodes->operand_counts[opcode] = cursor_u8(&header);
    if (header.overrun || operations_per_instruction != 1 || !line_range || first <= DW_LNS_fixed_advance_pc)
        return false;
    for (unsigned opcode = first; opcode <= UINT8_MAX; opcode++)
        opcodes->advances[opcode] = (uint16_t)((opcode - first) / line_range * opcodes->instruction_size);
    opcodes->advances[DW_LNS_const_add_pc] = opcodes->advances[UINT8_MAX];
    return true;
}

/* A sequence is a run of rows at rising addresses, such as those of one function. */
static bool add_sequences(struct overlay *index, const struct line_table *table)
{
    struct opcodes opcodes;
    if (!read_opcodes(&opcodes, table->header))
        return false;
    struct cursor program = table->program;
    uint64_t start = UINT64_MAX, address = 0;
    while (program.left) {
        uint8_t opcode = cursor_u8(&program);
        address += opcodes.advances[opcode];
        if (opcode == DW_LNS_advance_pc) {
            address += cursor_leb128(&program, false) * opcodes.instruction_size;
        } else if (opcode == DW_LNS_fixed_advance_pc) {
            address += cursor_u16(&program);
        } else if (opcode) {
            for (unsigned i = opcodes.operand_counts[opcode]; i; i--)
                cursor_leb128(&program, false);
        } else {
            struct cursor extended = cursor_slice(&program, cursor_leb128(&program, false), 1);
            opcode = cursor_u8(&extended);
            if (opcode == DW_LNE_set_address) {
                if (extended.left != 4 && extended.left != 8)
                    return false;
                address = cursor_number(&extended, extended.left);
                start = min_u64(start, address);
            } else if (opcode == DW_LNE_end_sequence) {
                if (!overlay_add(index, start, address, table->offset))
                    return false;
                start = UINT64_MAX;
                address = 0;
            }
        }
    }
    return !program.overrun && start == UINT64_MAX;
}

bool line_tables_index(struct overlay *index, struct cursor section)
{
    ARRAY(struct line_table) tables = {0};
    const size_t size = section.left;
    bool is_sound = size && size <= UINT32_MAX;
    while (is_sound && section.left) {
        size_t offset = size - section.left;
        struct line_table table = take_table(&section);
        table.offset = (uint32_t)offset;
        is_sound = table.version == 5 && ARRAY_PUSH(tables, table);
    }
    /* Where tables share a function, the linker kept the first one's. */
    for (size_t i = tables.count; is_sound && i--;)
        is_sound = add_sequences(index, &tables.items[i]);
    free(tables.items);
    return is_sound && overlay_flatten(index);
}

bool line_tables_find(const struct overlay *index, Dwarf *dwarf, uint64_t address, Dwarf_Line **row,
                      const char **directory)
{
    const struct overlay_range *range = overlay_find(index, address);
    *row = NULL;
    if (!range)
        return true;
    Dwarf_Files *files;
    Dwarf_Lines *rows;
    const char *const *directories;
    size_t count, directory_count, low = 0;
    if (dwarf_next_lines(dwarf, range->value, &(Dwarf_Off){0}, &(Dwarf_CU *){NULL}, &files, NULL, &rows,
                         &count) ||
        dwarf_getsrcdirs(files, &directories, &directory_count))
        return false;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        Dwarf_Addr start = 0;
        dwarf_lineaddr(dwarf_onesrcline(rows, middle), &start);
        if (start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    bool ends_sequence;
    if (low && !dwarf_lineendsequence(dwarf_onesrcline(rows, low - 1), &ends_sequence) && !ends_sequence)
        *row = dwarf_onesrcline(rows, low - 1);
    *directory = directory_count ? directories[0] : NULL;
    return true;
}
