/* What a CoreSight source's contexts and timestamps mean, as evidence for a tracker. */
#ifndef ETM_EVIDENCE_H
#define ETM_EVIDENCE_H

#include "backends/etm/opencsd/library.h"
#include "core/execution/tracker.h"

void evidence_init(struct tracker *tracker, struct job *job, const struct stream *stream,
                   const struct unit *unit, uint8_t id);

/* Whether the host's kernel is known to run at EL2, so that EL1 is a guest's. */
bool evidence_shows_guests(const struct recording *recording, const struct unit *unit);

/* Takes the thread, and whose address space it is. IDs that the trace has not given must be marked invalid.
 */
void evidence_context(struct tracker *tracker, const struct unit *unit, const ocsd_pe_context *context);

/* The same from an ETMv4 packet, of which only the IDs named by the two flags count. */
void evidence_packet_context(struct tracker *tracker, const struct unit *unit, const etmv4_context_t *context,
                             bool has_context_id, bool has_vmid);

static inline void evidence_timestamp(struct tracker *tracker, uint64_t timestamp)
{
    /* Zero is what a unit gives when its counter is not running. */
    if (timestamp)
        tracker_set_ticks(tracker, timestamp);
}

#endif
