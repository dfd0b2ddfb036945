/* The item that shows where in the trace a perf record took effect. */
#ifndef EXECUTION_SIDEBAND_H
#define EXECUTION_SIDEBAND_H

#include "core/job/job.h"

extern const struct td_kind sideband_kind;

/* Does nothing unless perf records are selected, and there is such a record. */
void emit_sideband(struct job *job, uint64_t offset, uint32_t record_type, uint64_t file_offset);

#endif
