#include "core/stream/laps.h"

#include "core/stream/aux_records.h"

/* The longest SPE record, and so the most that its driver skips at the middle or the end of the ring. */
enum { MAX_SKIP = 2048 };

#define MAX_RING_SIZE BIT(40)

static bool is_power_of_two(uint64_t value)
{
    return value && !(value & (value - 1));
}

/* Where every record has the ring's size for its own. */
static uint64_t stated_ring_size(const struct stream *stream)
{
    uint64_t size = stream->aux_records.count ? stream->aux_records.items->size : 0;
    ARRAY_EACH (record, stream->aux_records)
        if (record->size != size || record->end > size || !(record->flags & AUX_OVERWRITE))
            return 0;
    ARRAY_EACH (buffer, stream->buffers)
        if (buffer->size > size)
            return 0;
    return is_power_of_two(size) && size <= MAX_RING_SIZE ? size : 0;
}

/* The least power of two that holds every write. That is the ring's size once its second half has been
 * written to, and until then the size makes no difference. 0 unless the records account for every write. */
static uint64_t implied_ring_size(const struct stream *stream)
{
    uint64_t size = 1, end = 0;
    ARRAY_EACH (record, stream->aux_records)
        while (size < record->end && size < MAX_RING_SIZE)
            size *= 2;
    ARRAY_EACH (record, stream->aux_records) {
        uint64_t begin = record->end - record->size, skipped = (begin - end) % size;
        bool follows_on = !skipped || (end && skipped < MAX_SKIP && begin % max_u64(size / 2, 1) == 0);
        if (!follows_on || record->size > record->end || record->end > size ||
            !(record->flags & AUX_OVERWRITE))
            return 0;
        end = record->end;
    }
    return stream->aux_records.count ? size : 0;
}

/* Counting starts at the second lap, since a snapshot may reach back into bytes that were never written. */
static void make_offsets_absolute(struct joiner *joiner)
{
    struct stream *stream = joiner->stream;
    uint64_t end = 2 * joiner->ring_size;
    ARRAY_EACH (record, stream->aux_records) {
        uint64_t skipped = place_in_ring(record->end - record->size - end, joiner->ring_size);
        record->end = end += skipped + record->size;
    }
    size_t cursor = 0;
    for (size_t i = 0; i < stream->buffers.count; i++) {
        struct buffer *buffer = &stream->buffers.items[i];
        const struct aux_record *record = closing_record(joiner, i, &cursor);
        if (record)
            buffer->aux_offset = record->end - buffer->size;
    }
    joiner->offsets = OFFSETS_ABSOLUTE;
}

void count_laps(struct joiner *joiner)
{
    struct stream *stream = joiner->stream;
    bool sizes_add_up = joiner->driver->snapshot_offsets == OFFSETS_IN_RING_SIZED;
    joiner->ring_size = sizes_add_up ? implied_ring_size(stream) : stated_ring_size(stream);
    joiner->offsets = OFFSETS_CIRCULAR;
    size_t cursor = 0, closed = 0;
    for (size_t i = 0; i < stream->buffers.count; i++) {
        struct buffer *buffer = &stream->buffers.items[i];
        const struct aux_record *record = closing_record(joiner, i, &cursor);
        if (record && buffer->size <= joiner->ring_size + MAX_PADDING) {
            set_aside_padding(buffer, padding_after(joiner, record, buffer));
            closed++;
        }
    }
    if (sizes_add_up && closed == stream->buffers.count)
        make_offsets_absolute(joiner);
    else if (sizes_add_up)
        joiner->ring_size = 0;
}
