#include "function.inc"

function _start
    mov (%rsp), %rdi
    call main
    hlt
end _start

function system_call
    mov %rcx, %r10
    mov %r8, %rax
    syscall
    ret
end system_call

function clone_thread
    mov %rdi, %r9
    mov $0x10f00, %edi /* CLONE_VM, _FS, _FILES, _SIGHAND and _THREAD */
    mov $56, %eax
    syscall
    test %eax, %eax
    jz 1f
    ret
1:  call *%r9
    hlt
end clone_thread

/* The handler has returned here, so this takes the place of its frame. */
function return_from_signal
    .cfi_def_cfa_offset 0
    mov $15, %eax
    syscall
    hlt
end return_from_signal

function setjmp
    .set slot, 0
    .irp register, rbx, rbp, r12, r13, r14, r15
    mov %\register, slot(%rdi)
    .set slot, slot + 8
    .endr
    lea 8(%rsp), %rdx
    mov %rdx, 48(%rdi)
    mov (%rsp), %rdx
    mov %rdx, 56(%rdi)
    xor %eax, %eax
    ret
end setjmp

.macro restore_registers
    .set slot, 0
    .irp register, rbx, rbp, r12, r13, r14, r15, rsp, rdx
    mov slot(%rdi), %\register
    .set slot, slot + 8
    .endr
    mov $1, %eax
.endm

function longjmp
    restore_registers
    jmp *%rdx
end longjmp

function siglongjmp
    restore_registers
    push %rdx
    ret
end siglongjmp

function branch_if_zero
    mov %rdi, %rax
    test %rdi, %rdi
    jz on_zero
    ret
end branch_if_zero

function call_next_instruction
    call 1f
    .cfi_adjust_cfa_offset 8
1:  pop %rax
    .cfi_adjust_cfa_offset -8
    ret
end call_next_instruction

/* The stubs have pushed the relocation's index and the link map. */
function resolve_lazily
    .cfi_adjust_cfa_offset 16
    .irp register, rdi, rsi, rdx
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    mov 24(%rsp), %rdi
    mov 32(%rsp), %rsi
    call bind_symbol
    .irp register, rdx, rsi, rdi, r11, r11
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    jmp *%rax
end resolve_lazily
