#include "periods.h"

#include "complain.h"

#include <stdlib.h>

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

const uint64_t *stream_weights_read(struct stream_weights *weights, const struct td_reader *reader)
{
    struct periods periods = {0};
    size_t count = 0;
    while (td_reader_stream(reader, count))
        count++;
    if (!periods_add(&periods, reader, true, "part of the recording"))
        return NULL;
    *weights = (struct stream_weights){periods.unit, calloc(count + 1, sizeof *weights->of_streams), false};
    for (size_t i = 0; weights->of_streams && i < count; i++) {
        weights->of_streams[i] = period_of(td_reader_stream(reader, i)) / max_u64(periods.unit, 1);
        weights->differ |= weights->of_streams[i] != 1;
    }
    if (!weights->of_streams)
        complain("out of memory");
    return weights->of_streams;
}
