/* A stream is the trace of one CPU or thread. Its offsets count the bytes of its buffers laid end to end,
 * less the padding and the overlaps. Runs tile it: a decoder starts afresh at each. */
#ifndef CORE_MODEL_STREAM_H
#define CORE_MODEL_STREAM_H

#include "base/array.h"
#include "core/model/aux_driver.h"
#include "core/model/input.h"

#include <tracedump/tracedump.h>

#define NO_TIME UINT64_MAX

struct buffer {
    uint64_t offset; /* in the stream */
    uint64_t size;
    uint64_t position;   /* in its input */
    uint64_t aux_offset; /* in the kernel's ring */
    uint64_t reference;  /* AUXTRACE.reference; for trace inside a sample, the sample's time */
    uint32_t skipped;    /* leading bytes left out because the buffer before has them */
    int32_t tid; /* as its record gives it, or -1; for a CPU's buffer, only the thread that was recorded */
    uint16_t input;
    uint8_t padding; /* zeros that follow in the file, and are not part of the stream */
    bool cut_short;  /* the file ends inside it */
};

/* The stream offset after a buffer's last byte. */
static inline uint64_t stream_end(const struct buffer *buffer)
{
    return buffer->offset + buffer->size;
}

struct run {
    uint64_t begin, end;
    uint64_t time;        /* of the AUX record or sample that closed it, or NO_TIME */
    uint32_t aux_flags;   /* of that AUX record */
    bool described;       /* an AUX record covers it, so its flags are known */
    bool ends_in_loss;    /* a gap or the end of a cut file follows: a packet cut here is no new fault */
    bool starts_anywhere; /* a snapshot begins it, perhaps in the middle of a packet */
    bool is_filler;       /* the driver's padding, or the rest of a cut frame: shown raw, and never decoded */
};

/* Lost trace that the container reports. */
struct mark {
    uint64_t offset;
    uint64_t time;
    uint64_t size; /* 0 if unknown */
    enum td_gap cause;
    uint64_t record_offset; /* in the file, of the AUX record whose flags report it; else 0 */
};

/* When a part of a stream was written, on perf's clock, as its AUX records tell. For trace inside samples,
 * the samples stand in for them. */
struct time_bounds {
    uint64_t end;      /* the stream offset at which these bounds stop holding */
    uint64_t earliest; /* the time of the AUX record before, or 0 */
    uint64_t latest;   /* that of the AUX record that covers the part or is the next, or NO_TIME */
};

/* The kernel's word on one write to the ring. */
struct aux_record {
    uint64_t end; /* the AUX offset after its last byte */
    uint64_t size, time;
    uint64_t bound;      /* for time_bounds: its time, or what stands for one, or NO_TIME */
    uint64_t stream_end; /* where joining put its last byte; 0 if it is not placed by its offset */
    uint64_t file_offset;
    uint32_t flags;
    uint32_t buffers_before; /* how many of its stream's buffers come before it in the file */
};

static inline uint64_t aux_record_begin(const struct aux_record *record)
{
    return record->end - min_u64(record->size, record->end);
}

struct stream {
    struct td_stream info;
    ARRAY(struct buffer) buffers;
    ARRAY(struct run) runs;
    ARRAY(struct mark) marks;
    ARRAY(struct aux_record) aux_records;  /* once it is joined, only of live input */
    ARRAY(struct time_bounds) time_bounds; /* in the order of their ends */
    uint32_t aux_flags;                    /* of all its AUX records together */
    bool in_samples;
    bool has_strays; /* some AUX records did not name it, and may be out of order or another stream's */
    /* Of live input. There the arrays hold only the newest part, and the first buffer's offset is given. */
    bool is_growing;
    uint64_t awaited;      /* how many bytes of its last buffer are still to arrive */
    uint64_t unsettled;    /* how many of its last bytes must wait for more to arrive */
    uint64_t doubt_offset; /* in the file, of a record that only later ones can prove damaged; else 0 */
    bool has_conflict; /* such a record disagrees with its neighbours, and does not just lack their support */
    uint64_t first_run_begin; /* where the first run truly begins: perhaps in a dropped buffer */
    struct buffer *dropped;   /* borrowed: see live_stream's dropped_buffers */
    size_t dropped_count;
};

/* The buffer or run that holds an offset below info.bytes. */
static inline const struct buffer *stream_buffer_at(const struct stream *stream, uint64_t offset)
{
    return &stream->buffers.items[ARRAY_RANK(stream->buffers, offset, offset) - 1];
}

static inline const struct run *stream_run_at(const struct stream *stream, uint64_t offset)
{
    return &stream->runs.items[ARRAY_RANK(stream->runs, begin, offset) - 1];
}

/* The bounds that hold from `offset` on. They need no timestamps in the trace. */
struct time_bounds stream_time_bounds(const struct stream *stream, uint64_t offset);

/* Cuts the last buffer short if its input does not hold all of it. Returns how many bytes it loses. */
uint64_t stream_cut_to_input(struct stream *stream, const struct input *inputs);

/* One thread's way to the bytes of streams. Zero it, then set `inputs`. */
struct stream_reader {
    const struct input *inputs;
    struct input_window *pages;
    const struct stream *stream; /* whose bytes `data` holds */
    uint64_t offset;
    size_t size;
    ARRAY(uint8_t) data;
    bool failed;
};

enum { STREAM_SLACK = 64 };

/* `size` bytes that lie within the stream, followed by STREAM_SLACK readable ones. They are valid until
 * the next call. NULL if the input or memory failed. */
const uint8_t *stream_read(struct stream_reader *reader, const struct stream *stream, uint64_t offset,
                           size_t size);
bool stream_reader_holds(const struct stream_reader *reader, const struct stream *stream, uint64_t offset,
                         size_t size);
void stream_reader_free(struct stream_reader *reader);

#endif
