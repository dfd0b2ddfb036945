#include "backends/pt/timing.h"

enum { TMA_CRYSTAL_BITS = 16 };

struct timing timing_at_psb(const struct pt_setup *setup, bool has_skl168)
{
    return (struct timing){.setup = setup, .tsc = NO_TSC, .speed.may_lack_cycles = has_skl168};
}

static bool has_crystal_ratio(const struct pt_setup *setup)
{
    return setup->tsc_ctc_numerator && setup->tsc_ctc_denominator;
}

static uint64_t ticks_of_crystal(const struct pt_setup *setup, uint64_t periods)
{
    if (LIKELY(periods == BIT(setup->mtc_freq)))
        return setup->ticks_per_mtc;
    return periods * setup->tsc_ctc_numerator / setup->tsc_ctc_denominator;
}

static void measure_speed(struct core_speed *speed, const struct pt_setup *setup, uint32_t crystal)
{
    enum { WRAP_CYCLES = 0xf00, SLOWEST_CHECKED_MTC = 9 };
    bool may_lack_cycles = speed->may_lack_cycles, had_mtc = speed->has_mtc;
    uint64_t cycles = speed->cycles, periods = (crystal - speed->crystal) & low_bits(mtc_width(setup));
    speed->may_lack_cycles = false;
    if (had_mtc && !cycles)
        return;
    speed->cycles = 0;
    speed->crystal = crystal;
    speed->has_mtc = true;
    if (!had_mtc || !has_crystal_ratio(setup))
        return;
    uint64_t ticks = ticks_of_crystal(setup, periods);
    /* The sign of a dropped CYC is a missing MTC, or time that even another wrap would not account for. */
    if (may_lack_cycles &&
        (periods > BIT(setup->mtc_freq) || (setup->mtc_freq <= SLOWEST_CHECKED_MTC && speed->is_known &&
                                            speed->ticks_per_cycle * (cycles + WRAP_CYCLES) >> 8 < ticks)))
        return;
    speed->ticks_per_cycle = (ticks << 8) / cycles;
    speed->is_known = true;
}

void timing_take_any_mtc(struct timing *timing, uint8_t payload)
{
    const struct pt_setup *setup = timing->setup;
    uint32_t crystal = (uint32_t)payload << setup->mtc_freq;
    measure_speed(&timing->speed, setup, crystal);
    timing->has_early_mtc |= timing->tsc == NO_TSC;
    if (!timing->crystal_bits)
        return;
    uint64_t periods = (crystal - timing->crystal) & low_bits(timing->crystal_bits);
    if (timing->since_crystal || timing->has_unscaled_cycles || timing->crystal_bits < mtc_width(setup))
        timing->crystal_at_cyc = crystal;
    timing->crystal = crystal;
    timing->crystal_bits = mtc_width(setup);
    timing->since_crystal = 0;
    timing->has_unscaled_cycles = false;
    if (has_crystal_ratio(setup))
        timing->tsc = timing->at_crystal += ticks_of_crystal(setup, periods);
}

/* A CYC may span several MTC periods, whose share of its cycles the MTC packets have already told. */
void timing_take_first_cyc(struct timing *timing, uint64_t cycles)
{
    const struct pt_setup *setup = timing->setup;
    uint64_t periods = (timing->crystal - timing->crystal_at_cyc) & low_bits(mtc_width(setup));
    if (periods && !has_crystal_ratio(setup))
        return;
    if (periods)
        cycles -= min_u64(cycles, (ticks_of_crystal(setup, periods) << 8) / timing->speed.ticks_per_cycle);
    timing->since_crystal = cycles * timing->speed.ticks_per_cycle >> 8;
    timing->tsc = timing->at_crystal + timing->since_crystal;
}

static bool take_tsc(struct timing *timing, uint64_t tsc, bool in_header)
{
    if (timing->has_early_mtc || (in_header && timing->tsc != NO_TSC))
        return false;
    timing->tsc = timing->at_crystal = tsc;
    timing->since_crystal = timing->crystal = timing->crystal_bits = 0;
    timing->has_unscaled_cycles = false;
    return true;
}

static bool take_tma(struct timing *timing, const uint8_t *bytes, size_t size)
{
    if (timing->tsc == NO_TSC || timing->crystal_bits)
        return false;
    uint64_t fast_counter = packet_field(PACKET_TMA, TMA_FAST_COUNTER, bytes, size);
    timing->crystal_bits = (uint8_t)min_u64(mtc_width(timing->setup), TMA_CRYSTAL_BITS);
    timing->crystal = timing->crystal_at_cyc =
        (uint32_t)(packet_field(PACKET_TMA, TMA_CRYSTAL, bytes, size) & low_bits(timing->crystal_bits));
    timing->at_crystal -= fast_counter;
    timing->since_crystal += fast_counter;
    return true;
}

static bool take_cbr(struct timing *timing, uint64_t ratio, bool in_header)
{
    if (!in_header)
        timing->speed = (struct core_speed){0};
    if (ratio && timing->setup->nom_freq) {
        timing->speed.ticks_per_cycle = ((uint64_t)timing->setup->nom_freq << 8) / ratio;
        timing->speed.is_known = true;
    }
    return ratio;
}

bool timing_take(struct timing *timing, const struct packet *packet, const uint8_t *bytes, bool in_header)
{
    if (packet->spoilt)
        return false;
    switch (packet->type) {
    case PACKET_CYC:
        timing_take_cyc(timing, packet->value);
        return true;
    case PACKET_MTC:
        timing_take_mtc(timing, bytes[1]);
        return true;
    case PACKET_TSC:
        return take_tsc(timing, packet->value, in_header);
    case PACKET_TMA:
        return take_tma(timing, bytes, packet->size);
    default:
        return take_cbr(timing, packet_field(PACKET_CBR, CBR_RATIO, bytes, packet->size), in_header);
    }
}
