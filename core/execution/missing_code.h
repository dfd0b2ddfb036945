/* Errors that say why an address has no code, and what would supply it. */
#ifndef EXECUTION_MISSING_CODE_H
#define EXECUTION_MISSING_CODE_H

#include "core/execution/tracker.h"

/* Reports that the trace reached an address whose code is missing, is a guest's, or could be that of two
 * binaries or two processes. */
void report_missing_code(struct tracker *tracker, uint64_t offset, uint64_t address);

/* For a format that needs no code: reports only an address that could be in two binaries or two processes. */
void report_ambiguous_code(struct tracker *tracker, uint64_t offset, uint64_t address);

#endif
