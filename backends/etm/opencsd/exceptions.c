#include "backends/etm/opencsd/exceptions.h"

enum { NUMBER_COUNT = 32 };

static const uint8_t etm4_exceptions[NUMBER_COUNT] = {
    [0] = TD_EXCEPTION_RESET,
    [1] = TD_EXCEPTION_DEBUG_HALT,
    [3] = TD_EXCEPTION_TRAP,
    [4] = TD_EXCEPTION_SYSTEM_ERROR,
    [6] = TD_EXCEPTION_INSTRUCTION_DEBUG,
    [7] = TD_EXCEPTION_DATA_DEBUG,
    [10] = TD_EXCEPTION_ALIGNMENT,
    [11] = TD_EXCEPTION_INSTRUCTION_FAULT,
    [12] = TD_EXCEPTION_DATA_FAULT,
    [14] = TD_EXCEPTION_IRQ,
    [15] = TD_EXCEPTION_FIQ,
};

static const uint8_t etm4_m_exceptions[NUMBER_COUNT] = {
    [1] = TD_EXCEPTION_RESET,        [2] = TD_EXCEPTION_NMI,         [3] = TD_EXCEPTION_HARD_FAULT,
    [4] = TD_EXCEPTION_MEM_MANAGE,   [5] = TD_EXCEPTION_BUS_FAULT,   [6] = TD_EXCEPTION_USAGE_FAULT,
    [7] = TD_EXCEPTION_SECURE_FAULT, [12] = TD_EXCEPTION_DEBUG,      [14] = TD_EXCEPTION_PEND_SV,
    [15] = TD_EXCEPTION_SYS_TICK,    [24] = TD_EXCEPTION_DEBUG_HALT, [25] = TD_EXCEPTION_LAZY_FP,
    [26] = TD_EXCEPTION_LOCKUP,
};

static const uint8_t armv7_exceptions[NUMBER_COUNT] = {
    [1] = TD_EXCEPTION_DEBUG_HALT,
    [4] = TD_EXCEPTION_SYSTEM_ERROR,
    [8] = TD_EXCEPTION_RESET,
    [9] = TD_EXCEPTION_UNDEFINED,
    [11] = TD_EXCEPTION_INSTRUCTION_FAULT,
    [12] = TD_EXCEPTION_DATA_FAULT,
    [14] = TD_EXCEPTION_IRQ,
    [15] = TD_EXCEPTION_FIQ,
};

static const uint8_t armv7_m_exceptions[NUMBER_COUNT] = {
    [9] = TD_EXCEPTION_USAGE_FAULT, [10] = TD_EXCEPTION_NMI,        [12] = TD_EXCEPTION_DEBUG,
    [13] = TD_EXCEPTION_MEM_MANAGE, [14] = TD_EXCEPTION_PEND_SV,    [15] = TD_EXCEPTION_SYS_TICK,
    [17] = TD_EXCEPTION_RESET,      [19] = TD_EXCEPTION_HARD_FAULT, [21] = TD_EXCEPTION_BUS_FAULT,
};

bool is_system_call(const struct unit *unit, uint32_t number)
{
    enum { ETM4_CALL = 2, V7_SMC = 2, V7_HVC = 3, V7_SVC = 10, M_SVC = 11 };
    if (unit->is_m_profile)
        return number == M_SVC;
    return unit_is_etm4(unit) ? number == ETM4_CALL
                              : number == V7_SVC || number == V7_SMC || number == V7_HVC;
}

/* Each protocol numbers the first eight apart from the rest. */
static bool is_m_interrupt(const struct unit *unit, uint32_t number)
{
    return unit_is_etm4(unit) ? (number >= 16 && number < 24) || number >= 0x208
                              : (number >= 1 && number <= 8) || number >= 24;
}

enum td_exception exception_of(const struct unit *unit, uint32_t number)
{
    if (unit->is_m_profile && is_m_interrupt(unit, number))
        return TD_EXCEPTION_IRQ;
    const uint8_t *table = unit_is_etm4(unit)   ? unit->is_m_profile ? etm4_m_exceptions : etm4_exceptions
                           : unit->is_m_profile ? armv7_m_exceptions
                                                : armv7_exceptions;
    return number < NUMBER_COUNT ? table[number] : TD_EXCEPTION_OTHER;
}
