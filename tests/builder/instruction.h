/* As much of an instruction as a trace unit cares about. */
#ifndef FIXTURE_INSTRUCTION_H
#define FIXTURE_INSTRUCTION_H

#include <stdint.h>

enum { FX_LONGEST_INSTRUCTION = 15, FX_A64_INSTRUCTION_SIZE = 4 };

enum fx_instruction_kind {
    FX_PLAIN,
    FX_LOAD, /* Loads and stores are told apart for A64 only. */
    FX_STORE,
    FX_SYSTEM_CALL,
    FX_CONDITIONAL, /* The branches start here. */
    FX_JUMP,
    FX_BARRIER, /* ISB, which ETM traces like a branch to the next instruction. */
    FX_CALL,
    FX_INDIRECT_JUMP, /* The indirect ones start here. */
    FX_INDIRECT_CALL,
    FX_EXCEPTION_RETURN,
    FX_RETURN,
};

struct fx_instruction {
    enum fx_instruction_kind kind;
    unsigned size; /* For x86-64, known for conditional branches, calls and system calls only. */
};

/* These know what compilers emit, and the kernel's ways out. `code` has FX_LONGEST_INSTRUCTION bytes. */
struct fx_instruction fx_classify_a64(const uint8_t *code);
struct fx_instruction fx_classify_x86_64(const uint8_t *code);

#endif
