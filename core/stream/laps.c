#include "core/stream/laps.h"

#include "core/stream/aux_records.h"
#include "core/stream/repair.h"
#include "core/stream/repair_buffers.h"

/* The longest SPE record, and so the most that its driver skips at the middle or the end of the ring. */
enum { MAX_SKIP = 2048, MIN_HALF_RING = 4096 };

static bool is_power_of_two(uint64_t value)
{
    return value && !(value & (value - 1));
}

static bool states_ring_size(const struct aux_record *record, uint64_t size)
{
    return record->size == size && record->end <= size && record->flags & AUX_OVERWRITE;
}

/* Where most records have the ring's size for their own. The others are then damaged. */
static uint64_t stated_ring_size(struct joiner *joiner)
{
    struct stream *stream = joiner->stream;
    const struct aux_record *records = stream->aux_records.items;
    size_t count = stream->aux_records.count, agreeing = 0;
    uint64_t size = !count ? 0 : records[count > 2 && records[0].size != records[1].size ? 2 : 0].size;
    ARRAY_EACH (record, stream->aux_records)
        agreeing += states_ring_size(record, size);
    if (2 * agreeing <= count || !is_power_of_two(size) || size > MAX_RING_SIZE)
        return 0;
    ARRAY_EACH (buffer, stream->buffers)
        if (buffer->size > size)
            return 0;
    ARRAY_EACH (record, stream->aux_records)
        if (record->flags & AUX_OVERWRITE && !states_ring_size(record, size)) {
            uint64_t end = place_in_ring(record->end, size);
            repair_aux_record(joiner, record, end - size, end);
        }
    return size;
}

/* Whether a write can start at `begin` after one that ended at `end`, in a ring of any size. */
static bool can_follow(uint64_t end, uint64_t begin)
{
    return begin == end || !begin || (begin - end < MAX_SKIP && begin % MIN_HALF_RING == 0);
}

static bool follows_on(const struct aux_record *record, uint64_t end)
{
    return record->size <= record->end && can_follow(end, record->end - record->size);
}

/* One record that breaks the chain of writes would leave the laps of the whole stream unknown. */
static void repair_writes(struct joiner *joiner)
{
    struct stream *stream = joiner->stream;
    for (size_t i = 0; i + 1 < stream->aux_records.count && !joiner->recording->perf.lost_records; i++) {
        struct aux_record *record = &stream->aux_records.items[i];
        uint64_t last_end = i ? record[-1].end : 0;
        bool leads_on = follows_on(record + 1, record->end);
        if (follows_on(record, last_end))
            continue;
        const uint64_t begins[] = {last_end, (last_end + MIN_HALF_RING - 1) / MIN_HALF_RING * MIN_HALF_RING,
                                   0};
        /* If the next record follows its end, its size is wrong; if not, its end. */
        for (const uint64_t *begin = begins; begin < begins + COUNT_OF(begins); begin++) {
            bool keeps_end = leads_on && aux_record_begin(record + 1);
            uint64_t end = keeps_end ? record->end : add_saturating(*begin, record->size);
            if (i && can_follow(last_end, *begin) && *begin <= end && follows_on(record + 1, end)) {
                repair_aux_record(joiner, record, *begin, end);
                break;
            }
        }
    }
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
        bool is_next = !skipped || (end && skipped < MAX_SKIP && begin % max_u64(size / 2, 1) == 0);
        if (!is_next || record->size > record->end || record->end > size || !(record->flags & AUX_OVERWRITE))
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
    if (sizes_add_up)
        repair_writes(joiner);
    joiner->ring_size = sizes_add_up ? implied_ring_size(stream) : stated_ring_size(joiner);
    joiner->offsets = OFFSETS_CIRCULAR;
    if (joiner->ring_size)
        repair_snapshots(joiner);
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
