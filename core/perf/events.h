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

/* The bits of sample_type. */
enum sample_part {
    SAMPLE_IP,
    SAMPLE_TID,
    SAMPLE_TIME,
    SAMPLE_ADDR,
    SAMPLE_READ,
    SAMPLE_CALLCHAIN,
    SAMPLE_ID,
    SAMPLE_CPU,
    SAMPLE_PERIOD,
    SAMPLE_STREAM_ID,
    SAMPLE_RAW,
    SAMPLE_BRANCH_STACK,
    SAMPLE_REGS_USER,
    SAMPLE_STACK_USER,
    SAMPLE_WEIGHT,
    SAMPLE_DATA_SRC,
    SAMPLE_IDENTIFIER,
    SAMPLE_TRANSACTION,
    SAMPLE_REGS_INTR,
    SAMPLE_PHYS_ADDR,
    SAMPLE_AUX,
    SAMPLE_CGROUP,
    SAMPLE_DATA_PAGE_SIZE,
    SAMPLE_CODE_PAGE_SIZE,
    SAMPLE_WEIGHT_STRUCT,
    SAMPLE_PART_COUNT,
};

#endif
