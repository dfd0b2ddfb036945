#include "periods.h"

#include <inttypes.h>

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

bool periods_add(struct periods *periods, const struct td_reader *reader, bool is_sampled, const char *file)
{
    const struct td_stream *stream;
    for (size_t i = 0; (stream = td_reader_stream(reader, i)); i++) {
        periods->differ |= periods->unit && periods->unit != period_of(stream);
        periods->unit = common_divisor(periods->unit, period_of(stream));
        if (is_sampled && !stream->period)
            periods->file_without_period = file;
        else
            periods->has_period = true;
    }
    if (periods->has_period && periods->file_without_period) {
        complain("%s does not state its sampling period, so it cannot be weighed against the rest",
                 periods->file_without_period);
        return false;
    }
    periods->weights.count = 0;
    for (size_t i = 0; (stream = td_reader_stream(reader, i)); i++) {
        if (!ARRAY_PUSH(periods->weights, period_of(stream) / max_u64(periods->unit, 1))) {
            complain("out of memory");
            return false;
        }
    }
    return true;
}

void periods_free(struct periods *periods)
{
    free(periods->weights.items);
}

void periods_print_unit(const struct periods *periods, struct console *console)
{
    if (periods->differ)
        console_print(console, " when weighted to the period %" PRIu64, periods->unit);
}
