/* Instruction text, through Capstone if this build has it. */
#ifndef EXECUTION_DISASSEMBLER_H
#define EXECUTION_DISASSEMBLER_H

#include "core/execution/isa.h"
#include "core/model/error.h"

/* One thread's. Zero it to start. */
struct disassembler {
    size_t handles[ISA_X86_64 + 1];
};

/* False, with the reason, if Capstone is part of this build but cannot be loaded. Any thread may call it. */
bool disassembler_load(struct td_error *error);

/* Returning false stops the disassembly. */
typedef bool insn_text_visitor(void *context, size_t size, const char *mnemonic, const char *operands);

/* Joins the two into an instruction's text, whose length it returns. Capstone's longest fits. */
enum { INSN_TEXT_ROOM = 200 };
size_t insn_text(char text[INSN_TEXT_ROOM], const char *mnemonic, const char *operands);

/* Visits the instructions in turn. It stops at the first that is not known, and may stop after any other.
 * `it_state` is that of the first (see t32.h), and 0 for any but T32. */
void disassemble(struct disassembler *disassembler, enum isa isa, uint8_t it_state, uint64_t address,
                 const uint8_t *code, size_t size, insn_text_visitor *visit, void *context);

void disassembler_free(struct disassembler *disassembler);

#endif
