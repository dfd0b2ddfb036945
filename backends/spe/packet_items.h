/* SPE packets as items, with the text that perf gives them. */
#ifndef SPE_PACKET_ITEMS_H
#define SPE_PACKET_ITEMS_H

#include "backends/spe/header.h"
#include "core/execution/tracker.h"

enum { SPE_PACKET_KINDS = 23 };
extern const struct td_kind spe_packet_kinds[SPE_PACKET_KINDS];

/* Part of a run, in memory. */
struct spe_window {
    struct job *job;
    const struct piece *piece;
    const struct spe_setup *setup;
    const struct cpu_model *model;
    const uint8_t *bytes;
    uint64_t begin, end;
    const struct buffer *buffer; /* at or before the next packet to be listed */
    struct tracker tracker;
    bool sums_packets;
};

static inline const uint8_t *spe_bytes_at(const struct spe_window *window, uint64_t offset)
{
    return window->bytes + (offset - window->begin);
}

/* Emits the packets that start from `at` up to `limit`, and returns where the next one starts. */
uint64_t spe_emit_packets(struct spe_window *window, uint64_t at, uint64_t limit);

void spe_emit_unknown_packet(struct spe_window *window, uint64_t at, unsigned size);

#endif
