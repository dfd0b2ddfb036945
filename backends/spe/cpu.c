#include "backends/spe/cpu.h"

#include "core/model/kinds.h"

#define IS(source) (SOURCE_##source + 1)
#define COMMON_SOURCES                                                                                       \
    {                                                                                                        \
        [0] = IS(L1D), [8] = IS(L2D), IS(PEER_CPU), IS(LOCAL_CLUSTER), IS(LL_CACHE), IS(PEER_CLUSTER),       \
        IS(REMOTE), IS(DRAM)                                                                                 \
    }

enum { LATE_PREFETCH = 12 };

const char *const spe_own_event_names[13] = {[LATE_PREFETCH] = "LATE-PREFETCH"};

static const struct cpu_model unlisted;
static const struct cpu_model common = {COMMON_SOURCES, 0};
static const struct cpu_model neoverse_n1 = {COMMON_SOURCES, BIT(LATE_PREFETCH)};
static const struct cpu_model ampere_one = {
    {[0] = IS(LOCAL_CHIP), [3] = IS(LL_CACHE), [5] = IS(REMOTE), [7] = IS(DRAM), IS(L1D), IS(L2D)}, 0};

/* Each of its caches has a second code, for a line that was modified. */
static const struct cpu_model hip12 = {{IS(PEER_CPU), IS(PEER_CPU), IS(L3), IS(L3), IS(PEER_CLUSTER),
                                        IS(PEER_CLUSTER), IS(REMOTE), IS(REMOTE), IS(DRAM),
                                        IS(REMOTE_DRAM), [13] = IS(DEVICE), [16] = IS(L2D), IS(L2D), IS(L1D)},
                                       0};

const struct cpu_model *cpu_model_of(uint64_t midr)
{
    switch (bit_field(midr, 24, 8) << 12 | bit_field(midr, 4, 12)) { /* implementer, then part */
    case 0x41d0c:
        return &neoverse_n1;
    case 0x41d40: /* Neoverse V1 */
    case 0x41d49: /* Neoverse N2 */
    case 0x41d4f: /* Neoverse V2 */
    case 0x41d83: /* Neoverse V3AE */
    case 0x41d84: /* Neoverse V3 */
    case 0x41d44: /* Cortex-X1 */
    case 0x41d4b: /* Cortex-A78C */
    case 0x41d4c: /* Cortex-X1C */
    case 0x41d4d: /* Cortex-A715 */
    case 0x41d4e: /* Cortex-X3 */
    case 0x41d81: /* Cortex-A720 */
    case 0x41d82: /* Cortex-X4 */
    case 0x41d85: /* Cortex-X925 */
    case 0x41d87: /* Cortex-A725 */
    case 0x41d89: /* Cortex-A720AE */
    case 0x4e010: /* NVIDIA Olympus */
    case 0x6dd49: /* Azure Cobalt 100, a Neoverse N2 */
        return &common;
    case 0xc0ac4:
        return &ampere_one;
    case 0x48d06:
        return &hip12;
    default:
        return &unlisted;
    }
}
