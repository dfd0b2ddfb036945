#include "core/stream/overlap.h"

#include "core/model/backend.h"

/* A match must be longer than a sync packet to mean anything. Periodic trace can match in many places, so
 * the tries are counted. */
enum { KEY_SIZE = 24, STEP = 64 * 1024, MAX_TRIES = 256, MAX_PADDING = 7 };

/* A buffer as a stream of its own. */
struct lone_buffer {
    struct buffer buffer;
    struct stream stream;
    struct stream_reader reader;
};

static void view_alone(struct lone_buffer *lone, const struct recording *recording,
                       const struct buffer *buffer)
{
    *lone = (struct lone_buffer){.buffer = *buffer, .reader.inputs = recording->inputs.items};
    lone->buffer.offset = 0;
    lone->stream.info.bytes = buffer->size;
    lone->stream.buffers.items = &lone->buffer;
    lone->stream.buffers.count = 1;
}

static const uint8_t *bytes_of(struct lone_buffer *lone, uint64_t offset, size_t size)
{
    return stream_read(&lone->reader, &lone->stream, offset, size);
}

static uint64_t common_length(struct lone_buffer *a, uint64_t a_at, struct lone_buffer *b, uint64_t b_at)
{
    uint64_t limit = min_u64(a->buffer.size - a_at, b->buffer.size - b_at), length = 0;
    for (size_t step = 256; length < limit; step = min_u64(step * 4, STEP)) {
        size_t size = min_u64(step, limit - length);
        const uint8_t *left = bytes_of(a, a_at + length, size), *right = bytes_of(b, b_at + length, size);
        if (!left || !right)
            break;
        if (memcmp(left, right, size) != 0) {
            while (*left++ == *right++)
                length++;
            break;
        }
        length += size;
    }
    return length;
}

static bool only_padding_from(struct lone_buffer *lone, uint64_t offset)
{
    uint64_t size = lone->buffer.size - offset;
    const uint8_t *tail = size <= MAX_PADDING ? bytes_of(lone, offset, size) : NULL;
    return tail && load_le(tail, size) == 0;
}

/* Looks for the longest end of `earlier` that equals `later` from `anchor` on. */
static struct overlap match_from(struct lone_buffer *earlier, struct lone_buffer *later, uint64_t anchor)
{
    uint8_t key[KEY_SIZE];
    const uint8_t *bytes = anchor + KEY_SIZE <= later->buffer.size ? bytes_of(later, anchor, KEY_SIZE) : NULL;
    if (!bytes)
        return (struct overlap){0};
    memcpy(key, bytes, KEY_SIZE);
    uint64_t end = earlier->buffer.size, at = end - min_u64(end, later->buffer.size - anchor + MAX_PADDING);
    for (unsigned tries = 0; at + KEY_SIZE <= end && tries < MAX_TRIES;) {
        size_t size = min_u64(STEP, end - at);
        bytes = bytes_of(earlier, at, size);
        const uint8_t *found = bytes ? memmem(bytes, size, key, KEY_SIZE) : NULL;
        if (!found) {
            at += size - KEY_SIZE + 1;
            continue;
        }
        at += (uint64_t)(found - bytes);
        uint64_t length = common_length(earlier, at, later, anchor);
        if (anchor + length <= UINT32_MAX && only_padding_from(earlier, at + length))
            return (struct overlap){anchor + length, end - at - length};
        at++;
        tries++;
    }
    return (struct overlap){0};
}

struct overlap find_overlap(struct recording *recording, const struct buffer *earlier,
                            const struct buffer *later)
{
    struct lone_buffer old, new;
    view_alone(&old, recording, earlier);
    view_alone(&new, recording, later);
    struct overlap overlap = match_from(&old, &new, 0);

    /* A ring's oldest bytes may have been written over as it was copied, so try from a sync point too. */
    struct run run = {.end = later->size, .time = NO_TIME};
    struct cut_search search = {recording,       &new.reader, &new.stream, &run,
                                TD_LEVEL_PACKET, 1,           later->size, NULL};
    struct cut cut;
    if (!overlap.repeated && !recording->undecodable && recording->backend->find_cut &&
        recording->backend->find_cut(&search, &cut))
        overlap = match_from(&old, &new, cut.start);

    if (old.reader.failed || new.reader.failed)
        recording_fail(recording, TD_IO_FAILED, READ_FAILED);
    stream_reader_free(&old.reader);
    stream_reader_free(&new.reader);
    return overlap;
}
