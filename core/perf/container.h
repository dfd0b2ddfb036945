/* The frame of a perf.data: its header, attributes, feature sections and, in a directory, its other files. */
#ifndef CORE_PERF_CONTAINER_H
#define CORE_PERF_CONTAINER_H

#include "core/model/recording.h"

enum { PIPE_HEADER_SIZE = 16 };

bool perf_has_magic(const uint8_t first_bytes[8]);

/* Takes the byte order from the first bytes of a perf.data, and returns whether it is in pipe mode. */
bool perf_read_mode(struct perf_file *perf, const uint8_t first_bytes[PIPE_HEADER_SIZE]);

/* Reads the recording's first input, and indexes its records. */
void perf_open(struct recording *recording);

/* The last step of perf_open: works out what takes several records to know. */
void perf_combine_facts(struct recording *recording);

#endif
