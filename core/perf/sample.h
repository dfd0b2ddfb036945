/* The parts of a SAMPLE record. */
#ifndef CORE_PERF_SAMPLE_H
#define CORE_PERF_SAMPLE_H

#include "core/perf/records.h"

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

/* Each part that the event records, without the count or size that leads it. */
struct sample {
    struct cursor parts[SAMPLE_PART_COUNT];
};

/* The record must be identified. False if it has no event, or is too short for its parts. */
bool sample_split(const struct record *record, struct sample *sample);

#endif
