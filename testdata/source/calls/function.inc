/* Each function has a section of its own, so that the linker drops those that a program does not use. */
.macro function name
    .section .text.\name, "ax"
    .globl \name
    .type \name, %function
    .balign 4
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

    .section .note.GNU-stack, "", %progbits
