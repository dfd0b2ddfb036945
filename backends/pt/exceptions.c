#include "backends/pt/exceptions.h"

static enum td_exception exception_of_vector(uint64_t vector)
{
    enum { FIRST_EXTERNAL_VECTOR = 32 };
    static const uint8_t reserved[FIRST_EXTERNAL_VECTOR] = {
        [0] = TD_EXCEPTION_DIVIDE_ERROR,
        [1] = TD_EXCEPTION_DEBUG,
        [2] = TD_EXCEPTION_NMI,
        [3] = TD_EXCEPTION_BREAKPOINT,
        [4] = TD_EXCEPTION_OVERFLOW,
        [5] = TD_EXCEPTION_BOUND_RANGE,
        [6] = TD_EXCEPTION_UNDEFINED,
        [7] = TD_EXCEPTION_DEVICE_NOT_AVAILABLE,
        [8] = TD_EXCEPTION_DOUBLE_FAULT,
        [10] = TD_EXCEPTION_INVALID_TSS,
        [11] = TD_EXCEPTION_SEGMENT_NOT_PRESENT,
        [12] = TD_EXCEPTION_STACK_FAULT,
        [13] = TD_EXCEPTION_GENERAL_PROTECTION,
        [14] = TD_EXCEPTION_PAGE_FAULT,
        [16] = TD_EXCEPTION_FLOATING_POINT,
        [17] = TD_EXCEPTION_ALIGNMENT,
        [18] = TD_EXCEPTION_MACHINE_CHECK,
        [19] = TD_EXCEPTION_SIMD,
        [20] = TD_EXCEPTION_VIRTUALIZATION,
        [21] = TD_EXCEPTION_CONTROL_PROTECTION,
    };
    return vector < FIRST_EXTERNAL_VECTOR ? reserved[vector] : TD_EXCEPTION_IRQ;
}

uint8_t announced_exception(const struct decision *decision, uint8_t before)
{
    /* A CFE that has an address of its own belongs to no branch. */
    if (decision->type != DECISION_EVENT || decision->ip != NO_ADDRESS)
        return decision->type == DECISION_TSC ? before : 0;
    switch (decision->event) {
    case PT_INTERRUPT:
        return (uint8_t)(exception_of_vector(decision->values[0]) + 1);
    case PT_SMI:
        return TD_EXCEPTION_SMI + 1;
    case PT_INIT:
        return TD_EXCEPTION_RESET + 1;
    case PT_VMEXIT:
        return TD_EXCEPTION_VM_EXIT + 1;
    case PT_UINTR:
        return TD_EXCEPTION_USER_INTERRUPT + 1;
    case PT_EXEC_MODE:
    case PT_PAGING:
    case PT_VMCS:
    case PT_CBR:
        return before;
    default:
        return 0;
    }
}
