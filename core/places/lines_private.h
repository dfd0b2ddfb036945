/* What lines.c shares with units.c. */
#ifndef PLACES_LINES_PRIVATE_H
#define PLACES_LINES_PRIVATE_H

#include "core/places/catalog.h"
#include "core/places/inline_frames.h"
#include "core/places/search.h"

struct unit {
    Dwarf_Die entry;
    bool has_frames;
    struct frames frames;
};

struct lines {
    struct catalog *catalog;
    struct image *image;
    struct finding found;
    char *real_path; /* of that file, or NULL */
    bool is_unreadable, has_told_damage, has_told_split_unit;
    struct dwarf_file file, supplement;
    ARRAY(struct unit) units;
    struct overlay unit_ranges;
    struct table texts; /* by what each was spelled from */
    ARRAY(char) spelling;
};

/* Reads the file, unless what is needed of it has been read. False, after one warning, if that fails. */
bool lines_read_file(struct lines *lines, bool needs_units);

/* The unit's line table. It returns 0 rows if there is none, or after a warning. */
size_t lines_read_rows(struct lines *lines, struct unit *unit, Dwarf_Lines **rows);

/* Fills in the unit's frames, unless that has been done. */
void lines_read_frames(struct lines *lines, struct unit *unit);

/* The full path of a file in the line table of `unit`, or NULL. */
const struct td_text *lines_spell_file(struct lines *lines, Dwarf_Die *unit, const char *path);

#endif
