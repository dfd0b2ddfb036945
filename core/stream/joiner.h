/* What the steps of joining one stream share. join.h says how they fit together. */
#ifndef CORE_STREAM_JOINER_H
#define CORE_STREAM_JOINER_H

#include "core/model/backend.h"

/* Recorders round each buffer up to a multiple of 8 bytes, with zeros. */
enum { MAX_PADDING = 7 };

#define MAX_RING_SIZE BIT(40)

/* What the buffers' AUX offsets tell. */
enum offset_meaning {
    OFFSETS_ABSOLUTE, /* how many bytes the ring had taken before */
    OFFSETS_CIRCULAR, /* a place in the ring, but not which lap */
    OFFSETS_ABSENT,   /* nothing: the buffers are inside samples */
};

/* A place where one run ends and the next begins. Several at one offset are merged. */
struct border {
    uint64_t offset;
    const struct aux_record *record; /* the one whose bytes end here, or NULL */
    uint64_t time;                   /* of the sample that ends here, or 0 */
    bool is_at_loss;
    bool is_snapshot_start; /* what follows may start in the middle of a packet, */
    bool is_record_start;   /* unless an AUX record starts here too */
    bool ends_filler;
};

struct joiner {
    struct recording *recording;
    struct stream *stream;
    const struct aux_driver *driver;
    bool has_snapshots; /* or samples */
    enum offset_meaning offsets;
    uint64_t ring_size;           /* 0 if unknown */
    ARRAY(struct border) borders; /* in no order */
    uint64_t last_time;           /* of the last AUX record or sample that was placed */
    struct stream_reader *reader, *second_reader;
};

/* Only a stream that has a buffer is joined. */
static inline struct buffer *last_buffer(const struct stream *stream)
{
    return &stream->buffers.items[stream->buffers.count - 1];
}

static inline uint64_t aux_end(const struct buffer *buffer)
{
    return buffer->aux_offset + buffer->size;
}

/* AUX offsets start again if an event is reopened. */
static inline bool offsets_restart(const struct buffer *before, const struct buffer *next)
{
    return next->aux_offset <= before->aux_offset && next->aux_offset != aux_end(before);
}

static inline void set_aside_padding(struct buffer *buffer, uint64_t size)
{
    buffer->padding = (uint8_t)(buffer->padding + size);
    buffer->size -= size;
}

static inline void add_border(struct joiner *joiner, struct border border)
{
    recording_allocated(joiner->recording, ARRAY_PUSH(joiner->borders, border));
}

/* There are too few records after the one at this file offset to be sure that it is sound, or, if it
 * disagrees with others, which is damaged. */
static inline void note_doubt(struct joiner *joiner, uint64_t file_offset, bool disagrees)
{
    joiner->stream->has_conflict |= joiner->stream->is_growing && disagrees;
    if (joiner->stream->is_growing && file_offset != TD_NO_OFFSET)
        joiner->stream->doubt_offset = max_u64(joiner->stream->doubt_offset, file_offset);
}

static inline void add_mark(struct joiner *joiner, struct mark mark)
{
    recording_allocated(joiner->recording, ARRAY_PUSH(joiner->stream->marks, mark));
}

#endif
