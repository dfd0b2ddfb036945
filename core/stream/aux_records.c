#include "core/stream/aux_records.h"

/* Finds a stream's buffers by AUX offset, as its AUX records ask for them. Offsets can start again, as they
 * do if an event is reopened, so it looks only among those from `first` to `last`, whose offsets rise. */
struct buffer_cursor {
    const struct stream *stream;
    struct buffer *first, *buffer, *last;
};

static struct buffer_cursor cursor_from(const struct stream *stream, struct buffer *first)
{
    struct buffer *last = first;
    while (last < last_buffer(stream) && !offsets_restart(last, last + 1))
        last++;
    return (struct buffer_cursor){stream, first, first, last};
}

static bool reaches(const struct buffer_cursor *cursor, const struct buffer *buffer, uint64_t aux_offset)
{
    return buffer == cursor->last || aux_offset <= max_u64(aux_end(buffer), buffer[1].aux_offset);
}

/* Moves to the first buffer that holds the byte before `aux_offset`. If none does, to the one before. */
static struct buffer *move_to(struct buffer_cursor *cursor, uint64_t aux_offset)
{
    struct buffer *low = cursor->first, *high = cursor->buffer;
    if (!reaches(cursor, high, aux_offset)) {
        low = high + 1;
        high = reaches(cursor, low, aux_offset) ? low : cursor->last;
    } else if (low < high && !reaches(cursor, high - 1, aux_offset)) {
        low = high;
    }
    while (low < high) {
        struct buffer *middle = low + (high - low) / 2;
        if (reaches(cursor, middle, aux_offset))
            high = middle;
        else
            low = middle + 1;
    }
    return cursor->buffer = low;
}

static bool goes_back(const struct stream *stream, const struct aux_record *record)
{
    if (record == stream->aux_records.items || !record->size)
        return false;
    /* An empty record lies just where the next should begin. */
    return aux_record_begin(record) < aux_record_begin(record - 1) + (record[-1].size > 0);
}

/* Whether the records' offsets start again just as often as the buffers', and stay within the buffers that
 * they are then paired with. If so, it does not matter how late the records are. */
static bool restart_in_step(const struct stream *stream)
{
    struct buffer *last = cursor_from(stream, stream->buffers.items).last;
    ARRAY_EACH (record, stream->aux_records) {
        if (goes_back(stream, record)) {
            if (last == last_buffer(stream))
                return false;
            last = cursor_from(stream, last + 1).last;
        }
        if (record->end > aux_end(last))
            return false;
    }
    return last == last_buffer(stream);
}

/* Passes a point where the buffers' offsets start again, when the records' do too. Unless the two are in
 * step, it also does when the file has passed it. */
static void follow_restart(struct buffer_cursor *cursor, const struct aux_record *record, bool in_step)
{
    const struct stream *stream = cursor->stream;
    bool restarts = goes_back(stream, record);
    if (in_step) {
        if (restarts)
            *cursor = cursor_from(stream, cursor->last + 1);
        return;
    }
    restarts &= cursor->buffer == cursor->last;
    for (struct buffer *next; (next = cursor->last + 1) <= last_buffer(stream); restarts = false) {
        /* A record comes just before its buffer, or just after. */
        size_t index = (size_t)(next - stream->buffers.items);
        bool is_in_last = record->end - cursor->last->aux_offset <= cursor->last->size;
        if (!(restarts && next->aux_offset <= aux_record_begin(record)) &&
            record->buffers_before < index + is_in_last)
            return;
        *cursor = cursor_from(stream, next);
    }
}

/* A byte that is in no buffer has the offset of the gap that took it. */
static uint64_t stream_offset_of(struct buffer_cursor *cursor, uint64_t aux_offset)
{
    const struct buffer *buffer = move_to(cursor, aux_offset);
    return buffer->offset +
           min_u64(max_u64(aux_offset, buffer->aux_offset) - buffer->aux_offset, buffer->size);
}

/* A record of live input may tell of bytes whose buffers have been dropped. `placed` is then only the start
 * of what is left, while a gap must have the offset that it would have in a file. */
static uint64_t true_offset_of(const struct stream *stream, uint64_t aux_offset, uint64_t placed)
{
    if (!stream->dropped_count || placed != stream->buffers.items->offset)
        return placed;
    struct buffer *first = stream->dropped, *last = first + stream->dropped_count - 1;
    return stream_offset_of(&(struct buffer_cursor){stream, first, first, last}, aux_offset);
}

uint64_t trailing_zeros(const struct recording *recording, const struct buffer *buffer)
{
    uint8_t tail[MAX_PADDING];
    size_t size = min_u64(sizeof tail, buffer->size - (buffer->size > 0)), zeros = 0;
    if (input_read(&recording->inputs.items[buffer->input], buffer->position + buffer->size - size, tail,
                   size))
        while (zeros < size && tail[size - 1 - zeros] == 0)
            zeros++;
    return zeros;
}

/* In a full recording the next buffer's offset tells the padding. Where none follows on, the last AUX record
 * does. So it does for snapshots, since the next one may start a few bytes further on. */
void remove_padding(struct joiner *joiner)
{
    struct stream *stream = joiner->stream;
    const struct buffer *last = last_buffer(stream);
    for (struct buffer *buffer = stream->buffers.items; buffer < last && !joiner->has_snapshots; buffer++) {
        uint64_t excess = aux_end(buffer) - buffer[1].aux_offset;
        if (excess <= MAX_PADDING && excess < buffer->size)
            set_aside_padding(buffer, excess);
    }
    struct buffer_cursor cursor = cursor_from(stream, stream->buffers.items);
    bool in_step = restart_in_step(stream);
    ARRAY_EACH (record, stream->aux_records) {
        follow_restart(&cursor, record, in_step);
        struct buffer *buffer = move_to(&cursor, record->end);
        bool is_last = buffer == last;
        bool is_followed = !is_last && !joiner->has_snapshots && buffer[1].aux_offset == aux_end(buffer);
        bool next_ends_inside = record < ARRAY_LAST(stream->aux_records) && record[1].end > record->end &&
                                record[1].end <= aux_end(buffer);
        if (buffer->padding || is_followed || next_ends_inside)
            continue;
        uint64_t excess = aux_end(buffer) - record->end;
        if (excess && excess <= MAX_PADDING && excess <= trailing_zeros(joiner->recording, buffer))
            set_aside_padding(buffer, excess);
        /* The buffer that would tell was cut off, and zeros that may be padding must not complete a packet.
         */
        else if (is_last && joiner->recording->perf.unfinished && !buffer->cut_short &&
                 record->end > aux_end(buffer) && aux_record_begin(record) < aux_end(buffer))
            set_aside_padding(buffer, trailing_zeros(joiner->recording, buffer));
    }
}

/* The bytes below `end` that have no bounds yet were written between the last time given and this one. */
static void bound_time(struct joiner *joiner, uint64_t end, uint64_t time)
{
    if (time == NO_TIME)
        return;
    const struct time_bounds *last = ARRAY_LAST(joiner->stream->time_bounds);
    struct time_bounds bounds = {end, joiner->last_time <= time ? joiner->last_time : 0, time};
    if (end > (last ? last->end : 0))
        recording_allocated(joiner->recording, ARRAY_PUSH(joiner->stream->time_bounds, bounds));
    joiner->last_time = time;
}

/* Marks what a record's flags report, for bytes from `begin` to `end`. True if decoding must stop at `end`.
 */
static bool mark_losses(struct joiner *joiner, const struct aux_driver *driver,
                        const struct aux_record *record, uint64_t begin, uint64_t end)
{
    bool stops = false;
    for (const struct aux_loss *loss = driver->losses; loss < driver->losses + COUNT_OF(driver->losses);
         loss++) {
        /* A record with no bytes has only one side. */
        if (!(record->flags & loss->flag) || (loss->cause == TD_GAP_DISABLED && !record->size))
            continue;
        /* The record's time is that of its last byte, which says little of a loss ahead of its first. */
        bool is_before = loss->place == LOST_BEFORE && record->size;
        uint64_t offset = is_before ? true_offset_of(joiner->stream, aux_record_begin(record), begin)
                                    : true_offset_of(joiner->stream, record->end, end);
        add_mark(joiner, (struct mark){offset, is_before ? NO_TIME : record->time, 0, loss->cause,
                                       record->file_offset});
        if (is_before)
            add_border(joiner, (struct border){begin, .is_at_loss = true});
        stops |= loss->place != LOST_AMONG;
    }
    return stops;
}

/* A snapshot of any size can be asked for, so one may start inside a frame. Frames end where the record does.
 */
static void set_aside_cut_frame(struct joiner *joiner, const struct aux_driver *driver, uint64_t begin,
                                uint64_t end)
{
    uint64_t size = driver->unit_size ? (end - begin) % driver->unit_size : 0;
    if (!size)
        return;
    add_border(joiner, (struct border){begin + size, .ends_filler = true});
    add_mark(joiner, (struct mark){begin, NO_TIME, size, .cause = TD_GAP_UNSYNCED});
}

static void place_by_offsets(struct joiner *joiner)
{
    struct stream *stream = joiner->stream;
    struct buffer_cursor cursor = cursor_from(stream, stream->buffers.items);
    bool in_step = restart_in_step(stream);
    uint64_t last_end = UINT64_MAX, last_shift = 0;
    bool has_shift = false;
    ARRAY_EACH (record, stream->aux_records) {
        const struct aux_driver *driver = backend_aux_driver(joiner->recording->backend, record->flags);
        follow_restart(&cursor, record, in_step);
        uint64_t begin = stream_offset_of(&cursor, aux_record_begin(record));
        uint64_t end = max_u64(stream_offset_of(&cursor, record->end), begin);
        record->stream_end = end;
        if (record->size)
            bound_time(joiner, end, record->bound);
        bool is_whole = end - begin == record->size;
        if (joiner->has_snapshots && !is_whole) {
            if (begin == end)
                continue; /* it was written over, along with any loss that it reports */
            if (aux_record_begin(record) < cursor.buffer->aux_offset)
                set_aside_cut_frame(joiner, driver, begin, end);
        }

        /* After a gap between snapshots, the first whole record is the first sure start of a packet. */
        uint64_t shift = record->end - end;
        if (joiner->has_snapshots && is_whole && begin < end && (!has_shift || shift != last_shift)) {
            add_border(joiner, (struct border){begin, .is_record_start = true});
            last_shift = shift;
            has_shift = true;
        }
        if (driver->restarts_each_record && begin != last_end)
            add_border(joiner, (struct border){.offset = begin});
        bool stops = mark_losses(joiner, driver, record, begin, end);
        if (driver->restarts_each_record || stops || end == stream->info.bytes)
            add_border(joiner, (struct border){end, begin < end ? record : NULL, .is_at_loss = stops});
        last_end = end;
    }
}

/* Trace that the records announce ahead of the first buffer or after the last. */
static void mark_missing_ends(struct joiner *joiner)
{
    const struct stream *stream = joiner->stream;
    const struct buffer *first = stream->buffers.items, *last = last_buffer(stream);
    const struct aux_record *oldest = NULL, *newest = NULL;
    ARRAY_EACH (record, stream->aux_records)
        if (record->size) {
            oldest = oldest ? oldest : record;
            newest = record;
        }
    if (!oldest || !newest)
        return;
    if (!first->offset && aux_record_begin(oldest) < first->aux_offset)
        add_mark(joiner, (struct mark){0, NO_TIME, first->aux_offset - aux_record_begin(oldest),
                                       .cause = TD_GAP_MISSING});
    bool is_unnumbered = last != first && !last->aux_offset;
    if (!joiner->recording->perf.unfinished && !stream->is_growing && !is_unnumbered &&
        newest->end > aux_end(last) + last->padding) {
        add_mark(joiner, (struct mark){stream->info.bytes, newest->time, newest->end - aux_end(last),
                                       .cause = TD_GAP_MISSING});
        add_border(joiner, (struct border){stream->info.bytes, .is_at_loss = true});
    }
}

/* It is the last record before the buffer in the file, unless perf read it late. */
const struct aux_record *closing_record(const struct joiner *joiner, size_t index, size_t *cursor)
{
    const struct stream *stream = joiner->stream;
    const struct aux_record *records = stream->aux_records.items;
    const struct buffer *buffer = &stream->buffers.items[index];
    size_t count = joiner->ring_size || joiner->offsets == OFFSETS_ABSOLUTE ? stream->aux_records.count : 0;
    while (*cursor + 1 < count && records[*cursor + 1].buffers_before <= index)
        ++*cursor;
    for (size_t i = *cursor; i < count && records[i].buffers_before <= index + 1; i++) {
        uint64_t padding = padding_after(joiner, &records[i], buffer);
        if (!padding || (padding <= MAX_PADDING && !buffer->padding &&
                         padding <= trailing_zeros(joiner->recording, buffer)))
            return &records[i];
    }
    return NULL;
}

/* Of the records of a ring whose laps are unknown, only a closing one has a sure place. */
static void place_closing_records(struct joiner *joiner)
{
    const struct stream *stream = joiner->stream;
    size_t cursor = 0;
    for (size_t i = 0; i < stream->buffers.count; i++) {
        const struct buffer *buffer = &stream->buffers.items[i];
        const struct aux_record *record = closing_record(joiner, i, &cursor);
        if (!record)
            continue;
        bound_time(joiner, stream_end(buffer), record->bound);
        if (buffer->size && mark_losses(joiner, joiner->driver, record, buffer->offset, stream_end(buffer)))
            add_border(joiner, (struct border){stream_end(buffer), .is_at_loss = true});
    }
}

void place_aux_records(struct joiner *joiner)
{
    if (joiner->offsets == OFFSETS_ABSENT) {
        ARRAY_EACH (buffer, joiner->stream->buffers)
            bound_time(joiner, stream_end(buffer), buffer->reference);
    } else if (joiner->offsets == OFFSETS_CIRCULAR) {
        place_closing_records(joiner);
    } else {
        place_by_offsets(joiner);
        if (!joiner->has_snapshots)
            mark_missing_ends(joiner);
    }
}
