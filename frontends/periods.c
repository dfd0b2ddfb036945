#include "periods.h"

#include "complain.h"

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
        periods->unit = common_divisor(periods->unit, period_of(stream));
        if (is_sampled && !stream->period)
            periods->file_without_period = file;
        else
            periods->has_period = true;
    }
    if (!periods->has_period || !periods->file_without_period)
        return true;
    complain("%s does not state its sampling period, so it cannot be weighed against the other files",
             periods->file_without_period);
    return false;
}
