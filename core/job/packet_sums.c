#include "core/job/packet_sums.h"

void emit_packet_sums(struct job *job, struct packet_row row, const struct td_kind *kinds,
                      const uint32_t *counts, size_t kind_count)
{
    for (size_t kind = 0; kind < kind_count; kind++) {
        if (!counts[kind])
            continue;
        struct td_item *item = emit(job, &kinds[kind], row.offset);
        item_set_bytes(item, row.bytes, row.size);
        row.size = 0; /* so that the sizes of all packets still add up to the trace's */
        struct td_full_context *own = job_own_context(job, item);
        if (own) {
            own->context.known |= TD_KNOWN_TIMES;
            own->times = counts[kind];
        }
    }
}
