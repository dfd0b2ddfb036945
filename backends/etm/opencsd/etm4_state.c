#include "backends/etm/opencsd/etm4_state.h"

const struct exception_note *etm4_guard_exception(const struct etm4_guard *guard, uint32_t index)
{
    for (unsigned i = 0; i < guard->exception_count; i++)
        if ((uint32_t)guard->exceptions[i].index == index)
            return &guard->exceptions[i];
    return NULL;
}

void etm4_guard_forget_exception(struct etm4_guard *guard, uint32_t index)
{
    const struct exception_note *note = etm4_guard_exception(guard, index);
    if (!note)
        return;
    guard->exception_count -= (unsigned)(note + 1 - guard->exceptions);
    memmove(guard->exceptions, note + 1, guard->exception_count * sizeof *note);
}
