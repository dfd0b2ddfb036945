/* The ELF files that a description loads: their mappings, build-ids, symbols and code. */
#ifndef FIXTURE_PROGRAM_H
#define FIXTURE_PROGRAM_H

#include "builder.h"

struct fx_symbol {
    uint64_t address, size;
};

void fx_programs_open(struct fx_builder *builder);
void fx_programs_close(struct fx_builder *builder);

size_t fx_program_count(const struct fx_builder *builder);

/* Both fail the build if no loaded program has what is asked for. */
struct fx_symbol fx_find_symbol(struct fx_builder *builder, const char *name, size_t length);
/* Fills `bytes` with the code at `address`, and with zeros past the end of its segment. */
void fx_read_code(struct fx_builder *builder, uint64_t address, uint8_t *bytes, size_t size);

#endif
