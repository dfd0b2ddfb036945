/* Arm SPE records. */
#ifndef FIXTURE_SPE_H
#define FIXTURE_SPE_H

#include "sink.h"

enum {
    FX_SPE_PC,
    FX_SPE_TARGET,
    FX_SPE_VIRTUAL,
    FX_SPE_PHYSICAL,
    FX_SPE_PREVIOUS_TARGET,
    FX_SPE_ADDRESS_COUNT
};
enum { FX_SPE_TOTAL, FX_SPE_ISSUE, FX_SPE_TRANSLATION, FX_SPE_COUNTER_COUNT };
enum { FX_SPE_CLASS_OTHER, FX_SPE_CLASS_MEMORY, FX_SPE_CLASS_BRANCH };
enum { FX_SPE_STORE = 1, FX_SPE_ATOMIC = 6 };
enum { FX_SPE_CONDITIONAL = 1, FX_SPE_INDIRECT = 2, FX_SPE_CALL = 8, FX_SPE_RETURN = 16 };

#define FX_SPE_NON_SECURE (UINT64_C(1) << 63)

struct fx_optional {
    bool is_present;
    uint64_t value;
};

/* Values are whole packet payloads. */
struct fx_spe_record {
    uint64_t op_class, operation, events, context_index;
    struct fx_optional addresses[FX_SPE_ADDRESS_COUNT];
    struct fx_optional counters[FX_SPE_COUNTER_COUNT];
    struct fx_optional context, source, timestamp;
    bool lacks_end; /* Without a timestamp, a record ends in END. */
};

static inline struct fx_optional fx_present(uint64_t value)
{
    return (struct fx_optional){true, value};
}

void fx_spe_put_record(struct fx_sink *out, const struct fx_spe_record *record);

#endif
