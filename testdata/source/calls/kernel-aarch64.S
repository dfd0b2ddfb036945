/* The entry code of kernel.c. */
#include "function.inc"

.macro slot entry, target
    .globl \entry
\entry:
    sub sp, sp, 16
    .cfi_def_cfa_offset 16
    b \target
    .cfi_def_cfa_offset 0
.endm

/* With KPTI, a return leads to the vectors. A call that never returns keeps the predictor in step. */
function tramp_vectors
    .globl enter_for_system_call
enter_for_system_call:
    bl 1f
    b .
1:  adr x30, .Lsystem_call
    ret
end tramp_vectors

function vectors
    slot enter_for_kernel_interrupt, el1h_64_irq
.Lsystem_call:
    sub sp, sp, 16
    .cfi_def_cfa_offset 16
    b el0t_64_sync
    .cfi_def_cfa_offset 0
    slot enter_for_interrupt, el0t_64_irq
    slot enter_for_fault, el0t_64_fault
end vectors

.macro handler name, body, way_out
function \name
    .cfi_def_cfa_offset 16
    nop
    bl \body
    b \way_out
end \name
.endm

handler el0t_64_sync, do_syscall, ret_to_user
handler el0t_64_irq, do_interrupt, ret_to_user
handler el0t_64_fault, do_page_fault, ret_to_user
handler el1h_64_irq, do_kernel_interrupt, ret_to_kernel

.irp name, ret_to_user, ret_to_kernel
function \name
    .cfi_def_cfa_offset 16
    add sp, sp, 16
    .cfi_def_cfa_offset 0
    eret
end \name
.endr

function cpu_switch_to
    stp x29, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    mov x9, sp
    str x9, [x0]
    ldr x9, [x1]
    mov sp, x9
    ldp x29, x30, [sp], 16
    .cfi_def_cfa_offset 0
    ret
end cpu_switch_to

function ret_from_fork
    sub sp, sp, 16
    .cfi_def_cfa_offset 16
    bl schedule_tail
    b ret_to_user
end ret_from_fork

/* A barrier leaves a mark in the trace, so all that comes before it can be decoded. */
function write_trace_control
    isb
mark.stop:
    nop
mark.start:
    ret
end write_trace_control

function default_idle
    isb
mark.wait:
    ret
end default_idle

function account_time
    ret
end account_time
