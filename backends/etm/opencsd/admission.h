/* Every packet that the library splits off passes through here before it is shown or followed. A damaged one
 * becomes an error, and stops the flow until the next sync point. */
#ifndef ETM_ADMISSION_H
#define ETM_ADMISSION_H

#include "backends/etm/opencsd/source.h"

/* Hands bytes to the library, while in sync. */
void source_feed(struct source *source, const uint8_t *bytes, unsigned count);

bool source_admit_unusual(struct source *source, const struct packet *packet);

/* Notes a packet, and deals with any that is not sound. True if it is to be shown and followed. */
static ALWAYS_INLINE bool source_admit(struct source *source, const struct packet *packet)
{
    if (UNLIKELY(!source->synced))
        return false;
    source_locate(source, packet->index, packet->size);
    return LIKELY(packet->role == PACKET_PLAIN) || source_admit_unusual(source, packet);
}

/* Reports the packet just admitted as an error. Flow resumes at the next sync point. */
void source_reject(struct source *source, const struct packet *packet, enum td_cause cause,
                   const char *message, const char *advice);

/* Reports a packet whose very length this version of the library gets wrong, and loses sync. */
void source_refuse_misread(struct source *source, const struct packet *packet, const char *message);

/* Passes over everything after the latest packet, up to the next sync point. */
void source_lose_sync(struct source *source);

void source_report_overflow(struct source *source);

#endif
