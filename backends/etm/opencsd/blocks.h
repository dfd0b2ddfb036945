/* The A64 blocks that the library has walked, so that it need not walk them again. */
#ifndef ETM_BLOCKS_H
#define ETM_BLOCKS_H

#include "backends/etm/opencsd/library.h"
#include "core/places/places.h"

/* From an address to the first instruction that takes an atom. */
struct known_block {
    uint64_t start;
    uint64_t target;      /* of a direct branch */
    uint64_t from, until; /* while its mapping lasts */
    int32_t pid;
    uint32_t size;
    uint8_t type, subtype;
    bool is_conditional, ends_at_waits;
};

/* A zeroed one is empty. */
struct blocks {
    struct known_block entries[1 << 14];
};

/* Some units give WFI and WFE an atom. */
static inline bool unit_ends_blocks_at_waits(const struct unit *unit)
{
    return unit->registers[TRCIDR2] >> 31;
}

static inline struct known_block *blocks_slot(struct blocks *blocks, uint64_t start)
{
    return &blocks->entries[(start >> 2 ^ start >> 16) % COUNT_OF(blocks->entries)];
}

static inline const struct known_block *blocks_find(struct blocks *blocks, const struct unit *unit,
                                                    struct moment moment, uint64_t start)
{
    const struct known_block *block = blocks_slot(blocks, start);
    bool matches = block->start == start && block->pid == moment.pid &&
                   moment_within(&moment, block->from, block->until) &&
                   block->ends_at_waits == unit_ends_blocks_at_waits(unit);
    return matches ? block : NULL;
}

#endif
