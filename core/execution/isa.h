/* The instruction sets that traced code can be in. */
#ifndef EXECUTION_ISA_H
#define EXECUTION_ISA_H

enum isa { ISA_A64, ISA_A32, ISA_T32, ISA_X86_16, ISA_X86_32, ISA_X86_64 };

enum { MAX_INSN_SIZE = 15 }; /* in bytes, in any of them */

#endif
