/* Weighs samples that were taken at different periods, so that equal work counts equally. */
#ifndef FRONTENDS_PERIODS_H
#define FRONTENDS_PERIODS_H

#include "base/array.h"
#include "console.h"

#define PERIOD_FIELD                                                                                         \
    FIELD("period", NUMBER, "what a count of 1 stands for, if samples of several periods were weighted")

/* Zeroed before the first recording. */
struct periods {
    uint64_t unit; /* their greatest common divisor, which is written as a count of 1 */
    const char *file_without_period;
    bool has_period;
    bool differ;             /* so not all samples count for 1 */
    ARRAY(uint64_t) weights; /* what one counts for, in each stream of the latest recording */
};

/* What one item counts for. Traced flow has the period 1, and so have samples that state none. */
static inline uint64_t period_of(const struct td_stream *stream)
{
    return max_u64(stream->period, 1);
}

/* False after a complaint, as when the recording cannot be weighed against the earlier ones. If it lowers the
 * unit, what was counted before must be scaled up. */
bool periods_add(struct periods *periods, const struct td_reader *reader, bool is_sampled, const char *file);
void periods_free(struct periods *periods);

/* What follows a total in a line of text, if the periods differ. */
void periods_print_unit(const struct periods *periods, struct console *console);

#endif
