/* What the walk must know of an x86 instruction and libipt does not tell: the targets of direct branches,
 * which far transfer it is, and whether it is newer than the library. */
#ifndef PT_X86_H
#define PT_X86_H

#include "base/cursor.h"
#include "core/execution/isa.h"

enum { X86_MAX_SIZE = 15 };

/* Where execution goes next, and what the trace must supply for it. */
enum x86_exit {
    X86_NEXT,
    X86_PTWRITE,
    X86_LOAD_CR3,
    X86_JUMP,
    X86_CALL,
    X86_CONDITIONAL, /* this and those below need the trace */
    X86_RETURN,
    X86_INDIRECT_JUMP,
    X86_INDIRECT_CALL,
    X86_SYSCALL,
    X86_INTERRUPT,
    X86_INTERRUPT_RETURN,
    X86_VM_ENTRY,
    X86_FAR,
};

struct x86_insn {
    uint8_t size;
    enum x86_exit exit;
    int32_t displacement; /* of a direct branch, from the instruction's end */
};

enum x86_reading {
    X86_OTHER,    /* `insn` is untouched */
    X86_READ,     /* `insn` is complete */
    X86_EXTENDED, /* it has a REX2 prefix, or lies in an EVEX map above 3 */
    X86_CUT_OFF,
};

/* Reads the instructions that are known by their opcode alone. */
enum x86_reading x86_read(enum isa isa, const uint8_t *code, size_t size, struct x86_insn *insn);

#endif
