/* Packets as sums: a backend counts a row of neighbouring packets by kind, and emits one item for each kind.
 * That is for callers such as a health check, which need every packet counted and none shown. */
#ifndef CORE_JOB_PACKET_SUMS_H
#define CORE_JOB_PACKET_SUMS_H

#include "core/job/job.h"

/* Slices and conditions judge packets one by one, and raw lines and events must keep their place among them.
 */
static inline bool selection_sums_packets(const struct selection *selection)
{
    return selection->levels & TD_LEVEL_PACKET && !(selection->levels & (TD_LEVEL_RAW | TD_LEVEL_EVENT)) &&
           selection_sums_flow(selection) && selection->asked.flags & TD_SELECT_SUM_BY_THREAD &&
           selection_allows(selection, TD_FAST_PACKETS) && !selection->filters_items && !selection->where &&
           !selection->asked.offsets.count;
}

struct packet_row {
    uint64_t offset;
    const uint8_t *bytes;
    size_t size;
};

/* `counts` has a number for each of `kinds`. The row must lie in the piece. */
void emit_packet_sums(struct job *job, struct packet_row row, const struct td_kind *kinds,
                      const uint32_t *counts, size_t kind_count);

#endif
