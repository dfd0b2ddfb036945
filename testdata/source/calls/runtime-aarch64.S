#include "function.inc"

function _start
    ldr x0, [sp]
    stp xzr, xzr, [sp, -16]!
    .cfi_def_cfa_offset 16
    bl main
    brk 0
end _start

function system_call
    mov x8, x4
    svc 0
    ret
end system_call

function clone_thread
    mov x9, x0
    mov x0, 0x0f00 /* CLONE_VM, _FS, _FILES, _SIGHAND, _THREAD and, for qemu-user, _SYSVSEM */
    movk x0, 5, lsl 16
    mov x8, 220
    svc 0
    cbz x0, 1f
    ret
1:  stp xzr, xzr, [sp, -16]!
    .cfi_def_cfa_offset 16
    blr x9
    brk 0
end clone_thread

/* The handler has returned here, so this takes the place of its frame. */
function return_from_signal
    mov x8, 139
    svc 0
    brk 0
end return_from_signal

.macro move_registers operation
    \operation x19, x20, [x0]
    \operation x21, x22, [x0, 16]
    \operation x23, x24, [x0, 32]
    \operation x25, x26, [x0, 48]
    \operation x27, x28, [x0, 64]
    \operation x29, x30, [x0, 80]
.endm

function setjmp
    move_registers stp
    mov x1, sp
    str x1, [x0, 96]
    mov w0, 0
    ret
end setjmp

.macro restore_registers
    move_registers ldp
    ldr x1, [x0, 96]
    mov sp, x1
    mov w0, 1
.endm

function longjmp
    restore_registers
    br x30
end longjmp

function siglongjmp
    restore_registers
    ret
end siglongjmp

function branch_if_zero
    cbz x0, on_zero
    ret
end branch_if_zero

function call_next_instruction
    mov x1, x30
    bl 1f
1:  mov x0, x30
    mov x30, x1
    ret
end call_next_instruction

/* The stubs have pushed the address of the function's GOT entry, and left that of GOT[2] in x16. */
function resolve_lazily
    .cfi_def_cfa_offset 16
    stp x0, x1, [sp, -32]!
    .cfi_def_cfa_offset 48
    str x2, [sp, 16]
    ldr x0, [x16, -8]
    ldr x1, [sp, 32]
    sub x1, x1, x16
    lsr x1, x1, 3
    sub x1, x1, 1
    bl bind_symbol
    mov x16, x0
    ldr x2, [sp, 16]
    ldp x0, x1, [sp], 32
    .cfi_def_cfa_offset 16
    ldp x17, x30, [sp], 16
    .cfi_def_cfa_offset 0
    br x16
end resolve_lazily
