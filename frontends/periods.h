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

/* The same for a report on one recording. Zero it to start, and free `of_streams`. */
struct stream_weights {
    uint64_t unit;
    uint64_t *of_streams; /* what one sample counts for */
    bool differ;
};

/* Returns `of_streams`, or NULL after a complaint. */
const uint64_t *stream_weights_read(struct stream_weights *weights, const struct td_reader *reader);

#endif
