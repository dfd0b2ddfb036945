/* The parts of a SAMPLE record. */
#ifndef CORE_PERF_SAMPLE_H
#define CORE_PERF_SAMPLE_H

#include "core/perf/events.h"
#include "core/perf/records.h"

/* Each part that the event records, without the count or size that leads it. */
struct sample {
    struct cursor parts[SAMPLE_PART_COUNT];
};

/* The record must be identified. False if it has no event, or is too short for its parts. */
bool sample_split(const struct record *record, struct sample *sample);

#endif
