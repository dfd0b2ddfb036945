/* SPE's AUXTRACE_INFO, and what decoding takes from it. */
#ifndef SPE_HEADER_H
#define SPE_HEADER_H

#include "backends/spe/cpu.h"
#include "backends/spe/operation.h"
#include "core/model/recording.h"

struct spe_setup {
    const struct cpu_model **models; /* one for each stream */
    bool host_is_at_el2;             /* as the first records show */
    struct operation operations[OPERATION_COUNT];
};

void spe_open(struct recording *recording);

#endif
