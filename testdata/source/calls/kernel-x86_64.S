/* The entry code and thunks of kernel.c. No-ops stand for the privileged instructions in mid-path. */
#include "function.inc"

#define RESUME 0

function entry_SYSCALL_64
    nop
    call do_syscall
    cmpq $RESUME, action(%rip)
    jne swapgs_restore_regs_and_return_to_usermode
    sysretq
end entry_SYSCALL_64

.macro interrupt_entry name, handler
function \name
    cld
    call error_entry
    call \handler
    jmp swapgs_restore_regs_and_return_to_usermode
end \name
.endm

interrupt_entry asm_sysvec_apic_timer_interrupt, do_interrupt
interrupt_entry asm_exc_page_fault, do_page_fault

function asm_common_interrupt
    cld
    call error_entry
    call do_kernel_interrupt
    jmp native_iret
end asm_common_interrupt

function error_entry
    nop
    jmp srso_return_thunk
end error_entry

function swapgs_restore_regs_and_return_to_usermode
    nop
    jmp native_iret
end swapgs_restore_regs_and_return_to_usermode

function native_iret
    iretq
end native_iret

/* Calls that never return, made to fill the processor's return predictor. */
.macro unmatched_calls count
    .rept \count
    call 2f
    int3
2:
    .endr
    add $8 * \count, %rsp
.endm

function __switch_to_asm
    push %rbx
    .cfi_adjust_cfa_offset 8
    mov %rsp, (%rdi)
    mov (%rsi), %rsp
    mov $4, %ecx
1:  unmatched_calls 2
    dec %ecx
    jnz 1b
    pop %rbx
    .cfi_adjust_cfa_offset -8
    jmp __switch_to
end __switch_to_asm

function ret_from_fork
    call schedule_tail
    jmp swapgs_restore_regs_and_return_to_usermode
end ret_from_fork

function write_trace_control
    nop
mark.stop:
    nop
mark.start:
    jmp __x86_return_thunk
end write_trace_control

function default_idle
    nop
mark.wait:
    jmp __x86_return_thunk
end default_idle

function account_time
    nop
    jmp call_depth_return_thunk
end account_time

function __x86_indirect_thunk_rax
    call 2f
1:  pause
    lfence
    jmp 1b
2:  .cfi_adjust_cfa_offset 8
    mov %rax, (%rsp)
    jmp __x86_return_thunk
end __x86_indirect_thunk_rax

/* A real kernel uses one of these three throughout, as its processor needs. */

function __x86_return_thunk
    ret
    int3
end __x86_return_thunk

function call_depth_return_thunk
    unmatched_calls 4
    ret
    int3
end call_depth_return_thunk

function srso_return_thunk
    call srso_safe_ret
    ud2
end srso_return_thunk

function srso_safe_ret
    lea 8(%rsp), %rsp
    ret
    int3
end srso_safe_ret
