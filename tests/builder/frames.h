/* The CoreSight formatter: the bytes of several sources, in frames of 16. */
#ifndef FIXTURE_FRAMES_H
#define FIXTURE_FRAMES_H

#include "sink.h"

enum { FX_FRAME_SIZE = 16 };

struct fx_framer {
    struct fx_sink *out;
    uint8_t id;           /* Owner of the bytes to come. */
    uint8_t announced_id; /* What a reader would take to be the owner. */
    bool must_announce;
    uint8_t frame[FX_FRAME_SIZE];
    size_t used;
    uint64_t frame_count;
};

/* The ID that recorders give a CPU when no HW_ID record says otherwise. */
static inline uint8_t fx_legacy_trace_id(uint64_t cpu)
{
    return (uint8_t)(0x10 + 2 * (cpu % 48));
}

/* A sink's drain, for a context that is a framer. */
void fx_framer_drain(void *context, const uint8_t *data, size_t size);
/* Fills the open frame with bytes of ID 0. */
void fx_framer_finish_frame(struct fx_framer *framer);

#endif
