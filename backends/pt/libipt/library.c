#include "backends/pt/libipt/library.h"

bool library_reads_extended_insns(void)
{
    struct pt_version version = pt_library_version();
    return version.major > 2 || version.minor >= 2;
}

/* For a CPU that is newer than the library, or not named. These workarounds cover all recent cores, and act
 * only on packets that a sound trace never holds. */
static struct pt_errata recent_errata(bool has_cpu)
{
    /* SKZ84's passes over a malformed packet, which without a CPU is more likely to be damage. */
    return (struct pt_errata){.bdm70 = 1, .skd022 = 1, .apl11 = 1, .skz84 = has_cpu};
}

struct library library_for(const struct pt_setup *setup, bool reads_all_packets)
{
    struct pt_config config;
    pt_config_init(&config);
    if (setup->has_cpu)
        config.cpu = (struct pt_cpu){pcv_intel, setup->family, setup->model, setup->stepping};
    if (pt_cpu_errata(&config.errata, &config.cpu) < 0)
        config.errata = recent_errata(setup->has_cpu);
    config.mtc_freq = setup->mtc_freq;
    config.nom_freq = setup->nom_freq;
    config.cpuid_0x15_ebx = setup->tsc_ctc_numerator;
    config.cpuid_0x15_eax = setup->tsc_ctc_denominator;
    return (struct library){setup, config, reads_all_packets, false};
}
