/* Which timing packets a trace has, as far as its first packets show. */
#ifndef PT_TIMING_PROBE_H
#define PT_TIMING_PROBE_H

#include "core/model/recording.h"

struct timing_packets {
    bool has_mtc, has_cyc;
};

struct timing_packets pt_probe_timing(const struct recording *recording);

#endif
