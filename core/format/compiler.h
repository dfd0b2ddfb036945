/* From a kind and a style to the program that prints its items. */
#ifndef CORE_FORMAT_COMPILER_H
#define CORE_FORMAT_COMPILER_H

#include "core/format/program.h"

/* False when memory runs out. */
bool program_compile(struct program *program, const struct td_kind *kind, const struct print_style *style,
                     struct arena *arena);

#endif
