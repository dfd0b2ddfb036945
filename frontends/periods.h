/* Weighs samples that were taken at different periods, so that equal work counts equally. */
#ifndef FRONTENDS_PERIODS_H
#define FRONTENDS_PERIODS_H

#include "base/common.h"

#include <tracedump/tracedump.h>

/* Zeroed before the first recording. */
struct periods {
    uint64_t unit; /* their greatest common divisor, which is written as a count of 1 */
    const char *file_without_period;
    bool has_period;
};

/* What one item counts for. Traced flow has the period 1, and so have samples that state none. */
static inline uint64_t period_of(const struct td_stream *stream)
{
    return max_u64(stream->period, 1);
}

/* False, after a complaint, if the recording cannot be weighed against the earlier ones. */
bool periods_add(struct periods *periods, const struct td_reader *reader, bool is_sampled, const char *file);

#endif
