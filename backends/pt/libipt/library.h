/* libipt's version and configuration. Only the interface of 2.0 is used, whose structs and numbers every
 * later release keeps, so the library may be swapped after the build. */
#ifndef PT_LIBRARY_H
#define PT_LIBRARY_H

#include "backends/pt/setup.h"

#include <intel-pt.h>

/* Whether the library knows APX, and the opcode maps of AVX512-FP16. */
bool library_reads_extended_insns(void);

/* One thread's use of the library. */
struct library {
    const struct pt_setup *setup;
    struct pt_config config; /* everything but the trace */
    bool reads_all_packets;  /* the fast path for packets is off */
    bool is_exhausted;       /* memory ran out, so something was not decoded */
};

struct library library_for(const struct pt_setup *setup, bool reads_all_packets);

/* The library never writes to the trace. */
static inline struct pt_config config_with_trace(const struct pt_config *base, const uint8_t *bytes,
                                                 size_t size)
{
    struct pt_config config = *base;
    config.begin = (uint8_t *)bytes;
    config.end = config.begin + size;
    return config;
}

#endif
