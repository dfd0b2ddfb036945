#include "core/places/lines.h"

#include "base/os.h"
#include "core/places/elf_file.h"

#include <elfutils/libdw.h>

struct unit_range {
    uint64_t start, end;
    Dwarf_Die unit;
};

struct lines {
    Elf *elf;
    Dwarf *dwarf;
    ARRAY(struct unit_range) ranges;
};

static int compare_ranges(const void *left, const void *right)
{
    const struct unit_range *a = left, *b = right;
    return a->start != b->start ? compare_u64(a->start, b->start)
                                : compare_u64((uintptr_t)b->unit.addr, (uintptr_t)a->unit.addr);
}

/* libdw's own index needs .debug_aranges, which Clang does not write. */
static bool index_units(struct lines *lines)
{
    Dwarf_Die unit;
    for (Dwarf_CU *next = NULL; !dwarf_get_units(lines->dwarf, next, &next, NULL, NULL, &unit, NULL);) {
        Dwarf_Addr base, start, end;
        for (ptrdiff_t at = 0; unit.addr && (at = dwarf_ranges(&unit, at, &base, &start, &end)) > 0;) {
            /* The linker leaves the code that it dropped at address 0. */
            if (start && start < end && !ARRAY_PUSH(lines->ranges, (struct unit_range){start, end, unit}))
                return false;
        }
    }
    ARRAY_SORT(lines->ranges, compare_ranges);
    return true;
}

struct lines *lines_open(const char *path)
{
    struct elf_file elf;
    struct lines *lines = calloc(1, sizeof *lines);
    if (!lines || !elf_file_open(&elf, path)) {
        free(lines);
        return NULL;
    }
    lines->elf = elf.elf;
    lines->dwarf = dwarf_begin_elf(elf.elf, DWARF_C_READ, NULL);
    /* The debug sections are in memory by now, and there may be more binaries than descriptors. */
    elf_cntl(elf.elf, ELF_C_FDDONE);
    os_close(elf.file);
    if (lines->dwarf) {
        /* Else libdw opens any path that the file names as its supplement, which holds no lines. */
        dwarf_setalt(lines->dwarf, lines->dwarf);
        if (index_units(lines))
            return lines;
    }
    lines_close(lines);
    return NULL;
}

void lines_close(struct lines *lines)
{
    if (!lines)
        return;
    dwarf_end(lines->dwarf);
    elf_end(lines->elf);
    free(lines->ranges.items);
    free(lines);
}

const char *lines_find(struct lines *lines, uint64_t address, int *line)
{
    size_t rank = ARRAY_RANK(lines->ranges, start, address);
    if (!rank || address >= lines->ranges.items[rank - 1].end)
        return NULL;
    Dwarf_Line *row = dwarf_getsrc_die(&lines->ranges.items[rank - 1].unit, address);
    return row && !dwarf_lineno(row, line) && *line > 0 ? dwarf_linesrc(row, NULL, NULL) : NULL;
}
