#include "core/stream/overlap.h"

enum {
    MIN_MATCH = 24,                /* a PT sync packet and the timestamp after it */
    MIN_MATCH_WITHOUT_SYNC = 2048, /* for one that was sought; docs/buffers.md has the measurements */
    LONGEST_KEY = 256,
    MIN_NEIGHBOURHOOD = 4096,
    STEP = 64 * 1024,
    MAX_TRIES = 256, /* trace with no timestamps has many sync points that look alike */
};

#define NO_SYNC UINT64_MAX

/* The two sides of a seam, each as a stream that can be read. It points into itself. */
struct sides {
    const struct seam *seam;
    struct stream earlier, later;
    struct buffer later_buffer;
    uint64_t end; /* of the earlier side */
};

static void open_sides(struct sides *sides, const struct seam *seam)
{
    const struct joiner *joiner = seam->joiner;
    *sides = (struct sides){.seam = seam, .later_buffer = *seam->later, .end = stream_end(seam->last_filled)};
    sides->earlier.info.bytes = sides->end;
    sides->earlier.buffers.items = joiner->stream->buffers.items;
    sides->earlier.buffers.count = (size_t)(seam->last_filled - joiner->stream->buffers.items) + 1;
    sides->later_buffer.offset = 0;
    sides->later.info.bytes = seam->later->size;
    sides->later.buffers.items = &sides->later_buffer;
    sides->later.buffers.count = 1;
    /* What the readers hold is from the last seam's sides, which may have had the same address. */
    joiner->reader->stream = joiner->second_reader->stream = NULL;
}

static const uint8_t *read_earlier(const struct sides *sides, uint64_t offset, size_t size)
{
    return stream_read(sides->seam->joiner->reader, &sides->earlier, offset, size);
}

static const uint8_t *read_later(const struct sides *sides, uint64_t offset, size_t size)
{
    return stream_read(sides->seam->joiner->second_reader, &sides->later, offset, size);
}

static uint64_t first_sync_of_later(const struct sides *sides)
{
    const struct joiner *joiner = sides->seam->joiner;
    const struct recording *recording = joiner->recording;
    struct run run = {.end = sides->later.info.bytes, .time = NO_TIME};
    struct cut_search search = {
        recording, joiner->second_reader, &sides->later, &run, TD_LEVEL_PACKET, 0, run.end, NULL};
    struct cut cut;
    bool found = !recording->trace.undecodable && recording->backend->find_cut &&
                 recording->backend->find_cut(&search, &cut);
    return found ? cut.start : NO_SYNC;
}

/* Zeros at the earlier side's end are padding from the first one that the later side does not have. */
static uint64_t padding_at(const struct sides *sides, uint64_t reach)
{
    const struct buffer *last = sides->seam->last_filled;
    size_t size = min_u64(min_u64((uint64_t)MAX_PADDING - last->padding, reach), last->size);
    const uint8_t *tail = read_earlier(sides, sides->end - size, size);
    uint64_t padding = 0;
    for (uint64_t back = 1; tail && back <= size && !tail[size - back]; back++) {
        const uint8_t *byte =
            reach - back < sides->later.info.bytes ? read_later(sides, reach - back, 1) : NULL;
        if (!byte || *byte)
            padding = back;
    }
    return padding;
}

/* How many of the `limit` bytes before `end` in the one side, and `later_end` in the other, are the same. */
static uint64_t common_tail(const struct sides *sides, uint64_t end, uint64_t later_end, uint64_t limit)
{
    uint64_t length = 0;
    for (size_t step = 256; length < limit; step = min_u64(step * 4, STEP)) {
        size_t size = min_u64(step, limit - length);
        const uint8_t *left = read_earlier(sides, end - length - size, size);
        const uint8_t *right = read_later(sides, later_end - length - size, size);
        if (!left || !right)
            break;
        if (memcmp(left, right, size) != 0) {
            for (; left[size - 1] == right[size - 1]; size--)
                length++;
            break;
        }
        length += size;
    }
    return length;
}

struct match {
    struct overlap overlap; /* if this is one */
    uint64_t length;        /* of the bytes at its end that agree */
    bool is_whole;          /* all agree that the earlier side has */
};

static struct match match_at(const struct sides *sides, uint64_t reach)
{
    if (reach > min_u64(sides->later.info.bytes + MAX_PADDING, UINT32_MAX))
        return (struct match){0};
    uint64_t padding = padding_at(sides, reach), repeated = reach - padding, end = sides->end - padding;
    if (repeated > sides->later.info.bytes || end < sides->seam->run_begin)
        return (struct match){0};
    uint64_t limit = min_u64(repeated, end - sides->seam->run_begin);
    uint64_t length = common_tail(sides, end, repeated, limit);
    return (struct match){{repeated, padding, .is_proved = true}, length, length == limit};
}

/* Bytes that come twice close together are a loop's, and would match after any number of laps. */
static bool is_distinctive(const struct sides *sides, const struct match *match)
{
    uint64_t end = sides->end - match->overlap.padding, later_size = sides->later.info.bytes;
    size_t size =
        min_u64(end - sides->seam->run_begin, min_u64(max_u64(later_size, MIN_NEIGHBOURHOOD), STEP));
    size_t key_size = min_u64(match->length, size - size / 4);
    const uint8_t *before = key_size >= MIN_MATCH ? read_earlier(sides, end - size, size) : NULL;
    if (!before || memmem(before, size - 1, before + size - key_size, key_size))
        return false;
    uint64_t after_begin = match->overlap.repeated - key_size + 1;
    size_t after_size = min_u64(later_size - after_begin, STEP);
    const uint8_t *after = read_later(sides, after_begin, after_size);
    return after && !memmem(after, after_size, before + size - key_size, key_size);
}

/* How many of a match's bytes lie at or after the later side's first sync point. */
static uint64_t from_sync(const struct match *match, uint64_t sync)
{
    return match->overlap.repeated - min_u64(sync, match->overlap.repeated);
}

static bool holds_timestamp(const struct sides *sides, const struct match *match, uint64_t sync)
{
    uint64_t size = from_sync(match, sync);
    return sides->seam->joiner->recording->trace.timed && size >= MIN_MATCH && match->length >= size;
}

static struct overlap weigh(const struct sides *sides, struct match match, uint64_t sync)
{
    if (!match.is_whole)
        return (struct overlap){0};
    match.overlap.is_proved = holds_timestamp(sides, &match, sync) || is_distinctive(sides, &match);
    /* Nothing ahead of the first sync point is decoded, so it cannot come twice. */
    return match.overlap.is_proved || from_sync(&match, sync) ? match.overlap : (struct overlap){0};
}

struct overlap overlap_stated(const struct seam *seam, uint64_t reach)
{
    struct sides sides;
    open_sides(&sides, seam);
    struct match match = match_at(&sides, reach);
    return match.is_whole ? match.overlap : (struct overlap){0};
}

struct overlap overlap_suspected(const struct seam *seam, uint64_t reach)
{
    struct sides sides;
    open_sides(&sides, seam);
    struct match match = match_at(&sides, reach);
    if (!match.length)
        return (struct overlap){0};
    /* A recorder that does not stop the trace may have its oldest bytes written over while it copies them. */
    uint64_t sync = first_sync_of_later(&sides);
    return holds_timestamp(&sides, &match, sync) ? match.overlap : weigh(&sides, match, sync);
}

/* Tries the places where the earlier side has the `key_size` bytes that the later has at `anchor`, starting
 * with the one that makes the longest overlap. */
static struct overlap seek(const struct sides *sides, uint64_t anchor, size_t key_size, unsigned tries,
                           uint64_t sync)
{
    uint64_t later_size = sides->later.info.bytes;
    const uint8_t *bytes =
        add_saturating(anchor, key_size) <= later_size ? read_later(sides, anchor, key_size) : NULL;
    if (!bytes)
        return (struct overlap){0};
    uint8_t key[LONGEST_KEY];
    memcpy(key, bytes, key_size);
    uint64_t at =
        sides->end - min_u64(sides->end - sides->seam->run_begin, later_size - anchor + MAX_PADDING);
    while (tries && at + key_size <= sides->end) {
        size_t size = min_u64(STEP, sides->end - at);
        bytes = read_earlier(sides, at, size);
        const uint8_t *found = bytes ? memmem(bytes, size, key, key_size) : NULL;
        if (!found) {
            at += size - key_size + 1;
            continue;
        }
        at += (uint64_t)(found - bytes);
        struct overlap overlap = weigh(sides, match_at(sides, sides->end - at + anchor), sync);
        if (overlap.repeated)
            return overlap;
        at++;
        tries--;
    }
    return (struct overlap){0};
}

struct overlap overlap_sought(const struct seam *seam)
{
    struct sides sides;
    open_sides(&sides, seam);
    uint64_t sync = first_sync_of_later(&sides);
    struct overlap overlap = seek(&sides, sync, MIN_MATCH, MAX_TRIES, sync);
    bool is_timed = seam->joiner->recording->trace.timed;
    overlap.may_hide_loss = overlap.repeated && !is_timed;
    if (overlap.repeated || !is_timed || sync < MIN_MATCH_WITHOUT_SYNC - MIN_MATCH)
        return overlap;
    overlap = seek(&sides, 0, LONGEST_KEY, 1, sync);
    return overlap.repeated >= MIN_MATCH_WITHOUT_SYNC ? overlap : (struct overlap){0};
}
