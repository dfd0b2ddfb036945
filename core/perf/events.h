/* Event attributes, and which event a record's ID belongs to. */
#ifndef CORE_PERF_EVENTS_H
#define CORE_PERF_EVENTS_H

#include "core/model/recording.h"

enum { MIN_ATTR_SIZE = 64, MAX_ATTR_SIZE = 64 * 1024, MAX_EVENTS = 64 * 1024, MAX_EVENT_IDS = 8 << 20 };

void events_add(struct recording *recording, struct cursor attr, struct cursor ids);
void events_add_id(struct recording *recording, uint64_t event_index, uint64_t id);

/* NULL if no event has it. */
struct event *event_with_id(const struct recording *recording, uint64_t id);

/* Rewrites C bit-fields from a big-endian file as a little-endian machine lays them out. `widths` ends with
 * 0; the bits after those are single flags. */
uint64_t native_bit_fields(uint64_t word, bool swapped, const uint8_t *widths);

#endif
