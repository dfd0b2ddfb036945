/* The frame of a perf.data: its header, attributes, feature sections and, in a directory, its other files. */
#ifndef CORE_PERF_CONTAINER_H
#define CORE_PERF_CONTAINER_H

#include "core/model/recording.h"

bool perf_has_magic(const uint8_t first_bytes[8]);

/* Reads the recording's first input, and indexes its records. */
void perf_open(struct recording *recording);

#endif
