/* The tables of .debug_line, read as they lie in the section.
 *
 * libdw finds an address's table through the units in .debug_info. That section is about ten times as large,
 * and usually compressed as a whole, so reading it would be most of what a few lines cost. From DWARF 5 on, a
 * table needs nothing of its unit, so this finds which addresses each covers by stepping through its opcodes.
 * libdw still reads the rows. */
#ifndef PLACES_LINE_TABLES_H
#define PLACES_LINE_TABLES_H

#include "base/cursor.h"
#include "core/places/overlay.h"

#include <elfutils/libdw.h>

/* The lines of code that the linker dropped start at address 0. libdw sorts all of a table's rows together,
 * so those of a long function would mix with those of real code. This moves them, in the section's own bytes,
 * to where no code lies. */
void line_tables_move_dropped(struct cursor section, uint8_t address_size);

/* Gives each covered address its table's offset. False if a table is damaged or older than DWARF 5, or if
 * memory runs out. */
bool line_tables_index(struct overlay *index, struct cursor section);

/* Sets the row that holds an address, or NULL, and the directory that its table was compiled in. False if
 * libdw cannot read the table. */
bool line_tables_find(const struct overlay *index, Dwarf *dwarf, uint64_t address, Dwarf_Line **row,
                      const char **directory);

#endif
