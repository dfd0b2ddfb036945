/* What differs from one CPU to another: the codes for data sources, and events of its own. */
#ifndef SPE_CPU_H
#define SPE_CPU_H

#include "base/common.h"

enum { SOURCE_CODES = 19 };

struct cpu_model {
    uint8_t
        sources[SOURCE_CODES + 1]; /* an enum data_source plus one; 0 where the code has no known meaning */
    uint64_t own_events;           /* the bits that spe_own_event_names names */
};

extern const char *const spe_own_event_names[13];

/* Never NULL: an unlisted CPU has a model that names nothing. */
const struct cpu_model *cpu_model_of(uint64_t midr);

#endif
