/* The text formats that hold symbols. Lines may end in any system's way, and blanks may be spaces or tabs.
 * A text must be followed by a NUL. */
#ifndef PLACES_SYMBOL_TEXT_H
#define PLACES_SYMBOL_TEXT_H

#include "core/places/symbols.h"

/* Adds the "START SIZE name" lines that a JIT compiler writes. */
void symbols_add_jit_map(struct symbols *symbols, struct string text);

struct kallsyms_line {
    uint64_t address;
    char type;
    struct string name, module;
};

/* False at the end of the text. Lines of any other form are passed over. */
bool kallsyms_next(struct string *text, struct kallsyms_line *line);

/* What is left from the first line of a module on. */
struct string kallsyms_module_lines(struct string text);

/* Why a text gave no symbols: its encoding, if that looks wrong, and else `otherwise`. */
const char *symbol_text_fault(struct string text, const char *otherwise);

#endif
