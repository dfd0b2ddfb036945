/* The time stamp counter between TSC packets, estimated as Intel's manual lays out.
 *
 * A TSC packet gives the counter, and the TMA after it ties that to the crystal clock, whose ticks MTC
 * packets then count. CYC packets count core cycles since, which are scaled by the ratio that the last MTC
 * period showed or, before one has passed, that the last CBR packet implies. The rounding is libipt's, so
 * that a segment has the same times whether this or the library reads it. */
#ifndef PT_TIMING_H
#define PT_TIMING_H

#include "backends/pt/packet.h"
#include "backends/pt/setup.h"

/* How fast the core runs. */
struct core_speed {
    uint64_t ticks_per_cycle; /* in 256ths; 0 if unknown */
    uint64_t cycles;          /* since the MTC below */
    uint32_t crystal;
    bool is_known, has_mtc;
    bool may_lack_cycles; /* erratum SKL168 can drop a CYC just ahead of a PSB */
};

struct timing {
    const struct pt_setup *setup;
    uint64_t tsc;        /* the estimate, or NO_TSC */
    uint64_t at_crystal; /* the counter at the last tick of the crystal that is known */
    uint64_t since_crystal;
    uint32_t crystal, crystal_at_cyc;
    uint8_t crystal_bits; /* how many bits of `crystal` are known; 0 until a TMA */
    bool has_unscaled_cycles, has_early_mtc;
    struct core_speed speed;
};

struct timing timing_at_psb(const struct pt_setup *setup, bool has_skl168);

/* Takes a TSC, TMA, MTC, CYC or CBR packet. False if it comes where only libipt can make sense of it. */
bool timing_take(struct timing *timing, const struct packet *packet, const uint8_t *bytes, bool in_header);

void timing_take_mtc(struct timing *timing, uint8_t payload);
void timing_take_first_cyc(struct timing *timing, uint64_t cycles);

static ALWAYS_INLINE void timing_take_cyc(struct timing *timing, uint64_t cycles)
{
    timing->speed.cycles += cycles;
    if (!timing->speed.ticks_per_cycle || timing->tsc == NO_TSC) {
        timing->has_unscaled_cycles = true;
    } else if (UNLIKELY(!timing->since_crystal)) {
        timing_take_first_cyc(timing, cycles);
    } else {
        timing->since_crystal += cycles * timing->speed.ticks_per_cycle >> 8;
        timing->tsc = timing->at_crystal + timing->since_crystal;
    }
}

#endif
