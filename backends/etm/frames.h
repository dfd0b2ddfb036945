/* The CoreSight formatter's frames, which mix the bytes of several trace sources. Unframed trace is read
 * through the same calls, as 16 bytes at a time from one source. */
#ifndef ETM_FRAMES_H
#define ETM_FRAMES_H

#include "backends/etm/units.h"

enum { FRAME_SIZE = 16, DSTREAM_BLOCK = 512 };

enum frame_type {
    FRAME_DATA,
    FRAME_BARRIER,   /* the kernel's mark of lost trace */
    FRAME_FILLER,    /* a trace port's sync words, and a probe's footers */
    FRAME_UNALIGNED, /* from a trace port, ahead of the first sync word */
    FRAME_BROKEN,    /* a sync word where none can be */
    FRAME_PARTIAL,   /* the run ends inside it */
};

/* Neighbouring data bytes of one source. */
struct burst {
    uint8_t id, first, count;
};

struct frame {
    enum frame_type type;
    uint64_t offset;
    unsigned size, burst_count;
    uint8_t bytes[FRAME_SIZE];
    uint8_t data[2 * FRAME_SIZE];       /* with room to read a frame's worth from any burst */
    uint32_t distances[2 * FRAME_SIZE]; /* of each data byte from `offset` */
    struct burst bursts[FRAME_SIZE / 2 + 1];
};

/* All that it takes to read on from between two frames. */
struct frame_position {
    uint64_t offset;
    uint8_t id;
    bool aligned;
};

/* The bytes ahead of the first trace ID, which belong to no known source. */
struct ownerless {
    uint64_t offset, size;
};

static inline void ownerless_add(struct ownerless *ownerless, uint64_t offset, unsigned size)
{
    if (!ownerless->size)
        ownerless->offset = offset;
    ownerless->size += size;
}

struct frame_reader {
    struct stream_reader *bytes;
    const struct stream *stream;
    enum framing framing;
    struct frame_position place;
    uint64_t end;
    uint64_t expected_end; /* reading ahead stops here */
    const uint8_t *window;
    uint64_t window_begin, window_end;
};

static inline uint64_t burst_offset(const struct frame *frame, struct burst burst)
{
    return frame->offset + frame->distances[burst.first];
}

/* Whether the trace of every source breaks off at a frame. */
static inline bool frame_interrupts(const struct frame *frame)
{
    return frame->type == FRAME_BARRIER || frame->type == FRAME_BROKEN;
}

/* A reader at the start of a run. To start elsewhere, give it a `place` that it has had before. */
struct frame_reader frame_reader_of_run(const struct recording *recording, struct stream_reader *bytes,
                                        const struct stream *stream, const struct run *run);

/* False at the end of the run, and if reading failed. */
bool frame_next(struct frame_reader *reader, struct frame *frame);

/* Passes quickly over frames in memory that lie before `end` and in which the source stays the same. With
 * `stops_at_syncs`, it leaves the frame in which an A-sync may end, and the one before, to be read. */
void frame_skip_same_source(struct frame_reader *reader, uint64_t end, bool stops_at_syncs);

struct source_ids {
    bool has[ID_COUNT];
    unsigned count; /* of those that a source can have */
};

/* Adds the trace IDs that have bytes in a run's frames, until there are `most`. */
void frames_find_sources(const struct recording *recording, struct stream_reader *bytes,
                         const struct stream *stream, const struct run *run, unsigned most,
                         struct source_ids *ids);

/* Whether the frames of a stream name more than one source. */
bool frames_have_several_sources(const struct recording *recording, const struct stream *stream);

#endif
