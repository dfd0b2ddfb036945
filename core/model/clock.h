/* From a hardware counter to perf's clock. */
#ifndef CORE_MODEL_CLOCK_H
#define CORE_MODEL_CLOCK_H

#include "base/common.h"

struct clock {
    bool known, is_short;
    uint64_t shift, mult, zero, cycles, mask;
};

static inline uint64_t clock_nanoseconds(const struct clock *clock, uint64_t count)
{
    if (clock->is_short)
        count = clock->cycles + ((count - clock->cycles) & clock->mask);
    __extension__ unsigned __int128 product = (unsigned __int128)count * clock->mult;
    return clock->zero + (uint64_t)(product >> (clock->shift & 63));
}

#endif
