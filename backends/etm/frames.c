#include "backends/etm/frames.h"

enum {
    FULL_SYNC = 0x7fffffff,
    HALF_SYNC = 0x7fff,
    DSTREAM_PAYLOAD = 504,
    MAX_FRAME_SPREAD = 1 << 16, /* how far a port's fillers may stretch a frame */
};

#define EVEN_LOW_BITS UINT64_C(0x0001000100010001)

struct frame_reader frame_reader_of_run(const struct recording *recording, struct stream_reader *bytes,
                                        const struct stream *stream, const struct run *run)
{
    struct frame_reader reader = {
        .bytes = bytes, .stream = stream, .end = run->end, .expected_end = run->end};
    reader.framing = framing_of_run(recording, stream, run);
    reader.place.offset = run->begin;
    reader.place.id = NO_ID;
    if (reader.framing == FRAMING_NONE)
        unit_of_stream(recording, stream, &reader.place.id);
    return reader;
}

static bool load_window(struct frame_reader *reader, uint64_t offset)
{
    uint64_t wanted_end = max_u64(min_u64(reader->expected_end, offset + KIB(64)), offset + KIB(1));
    uint64_t end = min_u64(wanted_end, reader->end);
    reader->window = stream_read(reader->bytes, reader->stream, offset, end - offset);
    reader->window_begin = offset;
    reader->window_end = reader->window ? end : offset;
    return reader->window != NULL;
}

/* `size` bytes within the run, with STREAM_SLACK readable ones after them. */
static inline const uint8_t *view(struct frame_reader *reader, uint64_t offset, size_t size)
{
    if (UNLIKELY(offset < reader->window_begin || offset + size > reader->window_end) &&
        !load_window(reader, offset))
        return NULL;
    return reader->window + (offset - reader->window_begin);
}

static void take_whole(struct frame *frame, uint8_t id, unsigned count)
{
    static const uint32_t in_place[FRAME_SIZE] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    memcpy(frame->distances, in_place, sizeof in_place);
    frame->bursts[0] = (struct burst){id, 0, (uint8_t)count};
    frame->burst_count = 1;
}

/* Moves four bits to the low bits of the even bytes of a word. */
static uint64_t spread_to_even_bytes(unsigned bits)
{
    return ((bits & 15) * UINT64_C(0x0000200040008001)) & EVEN_LOW_BITS;
}

/* An even byte is a new ID if its low bit is set, else data. The last byte has a bit for each: the data's
 * own low bit, or whether the byte after the ID still belongs to the old source. */
static void unpack(struct frame *frame, uint8_t *current_id)
{
    const uint8_t *bytes = frame->bytes;
    unsigned flags = bytes[FRAME_SIZE - 1];
    uint64_t halves[2] = {load_le(bytes, 8), load_le(bytes + 8, 8)};
    if (!((halves[0] | halves[1]) & EVEN_LOW_BITS)) {
        halves[0] |= spread_to_even_bytes(flags);
        halves[1] |= spread_to_even_bytes(flags >> 4);
        memcpy(frame->data, halves, sizeof halves);
        take_whole(frame, *current_id, FRAME_SIZE - 1);
        return;
    }

    uint8_t id = *current_id, count = 0;
    struct burst burst = {id, 0, 0};
    for (unsigned at = 0; at < FRAME_SIZE; at += 2, flags >>= 1) {
        bool is_id = bytes[at] & 1, delayed = is_id && (flags & 1);
        uint8_t boundary = count;
        if (!is_id) {
            frame->distances[count] = at;
            frame->data[count++] = (uint8_t)(bytes[at] | (flags & 1));
        }
        if (at < FRAME_SIZE - 2) {
            frame->distances[count] = at + 1;
            frame->data[count++] = bytes[at + 1];
        }
        if (!is_id || bytes[at] >> 1 == id)
            continue;
        boundary = delayed ? count : boundary;
        burst.count = (uint8_t)(boundary - burst.first);
        if (burst.count)
            frame->bursts[frame->burst_count++] = burst;
        id = bytes[at] >> 1;
        burst = (struct burst){id, boundary, 0};
    }
    burst.count = (uint8_t)(count - burst.first);
    if (burst.count)
        frame->bursts[frame->burst_count++] = burst;
    *current_id = id;
}

static void read_memory_frame(struct frame_reader *reader, struct frame *frame)
{
    if (frame->size < FRAME_SIZE) {
        frame->type = FRAME_PARTIAL;
    } else if (UNLIKELY(load_le(frame->bytes, 4) == FULL_SYNC)) {
        bool repeats = memcmp(frame->bytes, frame->bytes + 4, FRAME_SIZE - 4) == 0;
        frame->type = repeats ? FRAME_BARRIER : FRAME_BROKEN;
        reader->place.id = NO_ID;
    } else {
        unpack(frame, &reader->place.id);
    }
}

/* How many bytes at `offset` belong to no frame. */
static unsigned filler_size(const struct frame_reader *reader, uint64_t offset, const uint8_t *bytes)
{
    if (reader->framing == FRAMING_DSTREAM && offset % DSTREAM_BLOCK >= DSTREAM_PAYLOAD)
        return DSTREAM_BLOCK - offset % DSTREAM_BLOCK;
    return reader->place.aligned && reader->end - offset >= 2 && load_le(bytes, 2) == HALF_SYNC ? 2 : 0;
}

/* Collects a frame's halfwords from among the fillers. Returns how far that went. */
static uint64_t gather_port_frame(struct frame_reader *reader, struct frame *frame)
{
    uint32_t distances[FRAME_SIZE], distance = 0;
    for (frame->size = 0; frame->size < FRAME_SIZE;) {
        uint64_t offset = frame->offset + distance;
        const uint8_t *bytes = offset + 2 <= reader->end ? view(reader, offset, 2) : NULL;
        if (!bytes) {
            frame->type = FRAME_PARTIAL;
            return reader->end - frame->offset;
        }
        unsigned filler = filler_size(reader, offset, bytes);
        if (!filler && (load_le(bytes, 2) == UINT16_MAX || distance > MAX_FRAME_SPREAD)) {
            frame->type = FRAME_BROKEN;
            reader->place = (struct frame_position){.id = NO_ID};
            return distance;
        }
        for (unsigned i = 0; i < 2 && !filler; i++) {
            distances[frame->size] = distance + i;
            frame->bytes[frame->size++] = bytes[i];
        }
        distance += filler ? filler : 2;
    }
    unpack(frame, &reader->place.id);
    const struct burst *last = &frame->bursts[frame->burst_count - 1];
    for (unsigned i = 0; i < (unsigned)last->first + last->count; i++)
        frame->distances[i] = distances[frame->distances[i]];
    return distance;
}

static uint64_t read_port_frame(struct frame_reader *reader, struct frame *frame, const uint8_t *bytes)
{
    unsigned filler = filler_size(reader, frame->offset, bytes);
    if (!filler && frame->size >= 4 && load_le(bytes, 4) == FULL_SYNC) {
        reader->place.aligned = true;
        filler = 4;
    } else if (!filler && reader->place.aligned && frame->size >= 2 && load_le(bytes, 2) == UINT16_MAX) {
        filler = 2; /* a sync word that a footer splits */
    }
    if (filler) {
        frame->type = FRAME_FILLER;
        return frame->size = (unsigned)min_u64(filler, frame->size);
    }
    if (reader->place.aligned)
        return gather_port_frame(reader, frame);
    const uint8_t *next = memchr(bytes + 1, 0xff, frame->size - 1);
    frame->type = FRAME_UNALIGNED;
    return frame->size = next ? (unsigned)(next - bytes) : frame->size;
}

bool frame_next(struct frame_reader *reader, struct frame *frame)
{
    uint64_t offset = reader->place.offset;
    if (offset >= reader->end)
        return false;
    uint64_t size = min_u64(reader->end - offset, FRAME_SIZE);
    const uint8_t *bytes = view(reader, offset, size);
    if (!bytes)
        return false;
    frame->type = FRAME_DATA;
    frame->offset = offset;
    frame->size = (unsigned)size;
    frame->burst_count = 0;
    memcpy(frame->bytes, bytes, FRAME_SIZE);
    if (reader->framing == FRAMING_MEMORY) {
        read_memory_frame(reader, frame);
    } else if (reader->framing == FRAMING_NONE) {
        memcpy(frame->data, bytes, FRAME_SIZE);
        take_whole(frame, reader->place.id, frame->size);
    } else {
        size = read_port_frame(reader, frame, bytes);
    }
    reader->place.offset = offset + size;
    return true;
}

/* Whether either half of a frame has the last byte of an A-sync. */
static bool may_end_sync(const uint64_t halves[2])
{
    const uint64_t ones = UINT64_MAX / UINT8_MAX, sync_ends = ones * 0x80;
    uint64_t low = halves[0] ^ sync_ends, high = halves[1] ^ sync_ends;
    return (((low - ones) & ~low) | ((high - ones) & ~high)) & sync_ends;
}

void frame_skip_same_source(struct frame_reader *reader, uint64_t end, bool stops_at_syncs)
{
    uint64_t offset = reader->place.offset;
    if (reader->framing != FRAMING_MEMORY || offset < reader->window_begin)
        return;
    for (end = min_u64(end, reader->window_end); offset + FRAME_SIZE <= end; offset += FRAME_SIZE) {
        const uint8_t *bytes = reader->window + (offset - reader->window_begin);
        uint64_t halves[2] = {load_le(bytes, 8), load_le(bytes + 8, 8)};
        if ((halves[0] | halves[1]) & EVEN_LOW_BITS || (stops_at_syncs && may_end_sync(halves)))
            break;
    }
    reader->place.offset = stops_at_syncs && offset > reader->place.offset ? offset - FRAME_SIZE : offset;
}

void frames_find_sources(const struct recording *recording, struct stream_reader *bytes,
                         const struct stream *stream, const struct run *run, unsigned most,
                         struct source_ids *ids)
{
    struct frame_reader reader = frame_reader_of_run(recording, bytes, stream, run);
    struct frame frame = {0};
    while (ids->count < most && !run->is_filler && reader.framing != FRAMING_NONE &&
           frame_next(&reader, &frame)) {
        for (const struct burst *burst = frame.bursts; burst < frame.bursts + frame.burst_count; burst++) {
            ids->count += id_is_source(burst->id) && !ids->has[burst->id];
            ids->has[burst->id] = true;
        }
        if (ids->has[reader.place.id])
            frame_skip_same_source(&reader, run->end, false);
    }
}

bool frames_have_several_sources(const struct recording *recording, const struct stream *stream)
{
    struct stream_reader bytes = {.inputs = recording->inputs.items};
    struct source_ids ids = {0};
    ARRAY_EACH (run, stream->runs)
        frames_find_sources(recording, &bytes, stream, run, 2, &ids);
    stream_reader_free(&bytes);
    return ids.count > 1;
}
