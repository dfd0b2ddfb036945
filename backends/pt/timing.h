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

enum { MTC_BITS = 8 };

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

/* The slow halves of the two calls below. */
void timing_take_any_mtc(struct timing *timing, uint8_t payload);
void timing_take_first_cyc(struct timing *timing, uint64_t cycles);

static inline uint8_t mtc_width(const struct pt_setup *setup)
{
    return setup->mtc_freq + MTC_BITS;
}

/* Nearly every MTC comes one period after the last, with cycles counted in between. */
static ALWAYS_INLINE void timing_take_mtc(struct timing *timing, uint8_t payload)
{
    const struct pt_setup *setup = timing->setup;
    struct core_speed *speed = &timing->speed;
    uint32_t crystal = (uint32_t)payload << setup->mtc_freq;
    uint32_t before = (uint32_t)(uint8_t)(payload - 1) << setup->mtc_freq;
    if (UNLIKELY(timing->crystal != before || speed->crystal != before || !speed->has_mtc ||
                 speed->may_lack_cycles || timing->crystal_bits != mtc_width(setup) ||
                 !setup->ticks_per_mtc || timing->has_unscaled_cycles)) {
        timing_take_any_mtc(timing, payload);
        return;
    }
    if (speed->cycles) {
        speed->ticks_per_cycle = (setup->ticks_per_mtc << 8) / speed->cycles;
        speed->is_known = true;
        speed->cycles = 0;
        speed->crystal = crystal;
    }
    timing->crystal_at_cyc = timing->since_crystal ? crystal : timing->crystal_at_cyc;
    timing->crystal = crystal;
    timing->since_crystal = 0;
    timing->tsc = timing->at_crystal += setup->ticks_per_mtc;
}

static ALWAYS_INLINE void timing_take_cyc(struct timing *timing, uint64_t cycles)
{
    timing->speed.cycles += cycles;
    if (UNLIKELY(!timing->speed.ticks_per_cycle || timing->tsc == NO_TSC)) {
        timing->has_unscaled_cycles = true;
    } else if (UNLIKELY(timing->crystal != timing->crystal_at_cyc) && !timing->since_crystal) {
        timing_take_first_cyc(timing, cycles);
    } else {
        timing->since_crystal += cycles * timing->speed.ticks_per_cycle >> 8;
        timing->tsc = timing->at_crystal + timing->since_crystal;
    }
}

#endif
