#include "core/stream/repair_buffers.h"

#include "core/stream/aux_records.h"

#include <inttypes.h>

enum { AUXTRACE_SIZE = 48 };

/* A buffer, with all that can vouch for its offset. */
struct neighbourhood {
    const struct recording *recording;
    const struct buffer *before, *buffer, *after;   /* the outer two may be NULL */
    const struct aux_record *records, *records_end; /* those that lie near it in the file */
};

/* How many of the neighbouring buffer and the AUX records agree with each end of a buffer. */
struct support {
    unsigned start, end;
    bool overlaps;      /* one of the neighbouring buffers */
    bool starts_record; /* an AUX record is among those that agree with its start */
};

/* Whether a buffer that ends at `end` is followed by `next`, once its padding is off. */
static bool meets(uint64_t end, uint64_t next)
{
    return end - next <= MAX_PADDING;
}

static bool is_in_order(uint64_t offset, uint64_t size, uint64_t next)
{
    return offset < next && (next - offset >= size || meets(offset + size, next));
}

static struct support support_at(const struct neighbourhood *near, uint64_t offset)
{
    const struct buffer *before = near->before, *after = near->after;
    uint64_t size = near->buffer->size, end = offset + size;
    bool starts_record = !before && !offset, ends_record = false;
    for (const struct aux_record *record = near->records; record < near->records_end; record++) {
        starts_record |= offset == aux_record_begin(record) || offset == record->end;
        ends_record |= meets(end, aux_record_begin(record)) || meets(end, record->end);
    }
    return (struct support){(unsigned)starts_record + (before && meets(aux_end(before), offset)),
                            (unsigned)ends_record + (after && meets(end, after->aux_offset)),
                            end < offset ||
                                (before && !is_in_order(before->aux_offset, before->size, offset)) ||
                                (after && !is_in_order(offset, size, after->aux_offset)),
                            starts_record};
}

static bool records_restart_at(const struct neighbourhood *near, uint64_t offset)
{
    for (const struct aux_record *record = near->records; record && record + 1 < near->records_end; record++)
        if (aux_record_begin(record + 1) == offset && offset < record->end)
            return true;
    return false;
}

/* Whether `next` follows straight on, and all that this makes padding is zeros. */
static bool leads_to(const struct recording *recording, const struct buffer *buffer, uint64_t next)
{
    uint64_t padding = aux_end(buffer) - next;
    return !padding || (padding <= MAX_PADDING && padding <= trailing_zeros(recording, buffer));
}

static bool is_chained(const struct neighbourhood *near, struct support stated)
{
    return (near->before ? leads_to(near->recording, near->before, near->buffer->aux_offset)
                         : stated.start) &&
           (!near->after || leads_to(near->recording, near->buffer, near->after->aux_offset));
}

/* The offset that has support at both ends, and more in all than the stated one; else the stated one. A start
 * never loses support, since a poor end may be the fault of the size. */
static uint64_t likeliest_offset(const struct neighbourhood *near, size_t index, struct support stated)
{
    const struct buffer *buffer = near->buffer;
    /* It ends at the next buffer, or with the last record before it in the file or the first after. */
    const struct aux_record *late = near->records;
    while (late < near->records_end && late->buffers_before <= index)
        late++;
    const uint64_t ends[] = {near->after ? near->after->aux_offset : 0,
                             late > near->records ? late[-1].end : 0,
                             late < near->records_end ? late->end : 0,
                             (near->before ? aux_end(near->before) : 0) + buffer->size - MAX_PADDING};
    uint64_t best = buffer->aux_offset;
    unsigned most = stated.start + stated.end;
    for (size_t i = 0; i < COUNT_OF(ends) * (MAX_PADDING + 1); i++) {
        uint64_t offset = ends[i / (MAX_PADDING + 1)] + MAX_PADDING - i % (MAX_PADDING + 1) - buffer->size;
        struct support support = support_at(near, offset);
        if (support.start >= max_u64(stated.start, 1) && support.end && !support.overlaps &&
            support.start + support.end > most) {
            best = offset;
            most = support.start + support.end;
        }
    }
    return best;
}

/* Where a buffer's record is in the file. That is not known of one that was unpacked. */
static uint64_t record_offset_of(const struct buffer *buffer)
{
    return buffer->input ? TD_NO_OFFSET : buffer->position - AUXTRACE_SIZE;
}

static void report(struct joiner *joiner, const struct buffer *buffer, const char *advice)
{
    recording_note(joiner->recording, TD_CAUSE_DAMAGED, record_offset_of(buffer), advice,
                   "a trace buffer of %s has an AUX offset, %" PRIu64 ", that does not fit those around it",
                   joiner->stream->info.name, buffer->aux_offset);
}

static void repair_buffer(struct joiner *joiner, const struct neighbourhood *near, struct buffer *buffer)
{
    const struct buffer *before = near->before;
    struct support stated = support_at(near, buffer->aux_offset);
    bool goes_back = before && !is_in_order(before->aux_offset, before->size, buffer->aux_offset);
    if ((goes_back && records_restart_at(near, buffer->aux_offset)) ||
        (!stated.overlaps && stated.start + stated.end == 2U + !!before + !!near->after))
        return;
    uint64_t offset = likeliest_offset(near, (size_t)(buffer - joiner->stream->buffers.items), stated);
    bool start_is_sure = near->records < near->records_end ? stated.starts_record : is_chained(near, stated);
    if (!near->after && (!start_is_sure || offset != buffer->aux_offset))
        note_doubt(joiner, record_offset_of(buffer),
                   buffer->aux_offset && !(before && meets(aux_end(before), buffer->aux_offset)));
    bool is_slight = meets(offset, buffer->aux_offset) || meets(buffer->aux_offset, offset);
    /* A jump forward that anything vouches for is a loss, even if the buffer would fit elsewhere too. */
    if (offset != buffer->aux_offset &&
        (stated.overlaps || !(stated.start + stated.end) || (is_slight && !is_chained(near, stated)))) {
        report(joiner, buffer, "it was put where the other records say that it belongs");
        buffer->aux_offset = offset;
    } else if (goes_back && buffer->aux_offset && near->records < near->records_end &&
               (near->after || !joiner->stream->is_growing)) {
        report(joiner, buffer, "decoding starts afresh there");
    }
}

/* Whether the later snapshot repeats the end of the earlier one, just where their offsets say that it should.
 */
static bool bytes_confirm(const struct joiner *joiner, const struct buffer *earlier,
                          const struct buffer *later)
{
    uint8_t tail[24], repeat[sizeof tail];
    const uint64_t back = sizeof tail + MAX_PADDING;
    const struct input *inputs = joiner->recording->inputs.items;
    uint64_t at = place_in_ring(aux_end(earlier) - back - later->aux_offset, joiner->ring_size);
    return earlier->size >= back && add_saturating(at, sizeof repeat) <= later->size &&
           input_read(&inputs[earlier->input], earlier->position + earlier->size - back, tail, sizeof tail) &&
           input_read(&inputs[later->input], later->position + at, repeat, sizeof repeat) &&
           memcmp(tail, repeat, sizeof tail) == 0;
}

/* Of a snapshot that has no closing record, whether its own offset is to blame. It is not if the next has
 * none either, for then the recorder works in some other way. */
static bool snapshot_is_damaged(const struct joiner *joiner, size_t index, size_t cursor)
{
    const struct stream *stream = joiner->stream;
    const struct buffer *buffer = &stream->buffers.items[index];
    if (cursor >= stream->aux_records.count || stream->aux_records.items[cursor].buffers_before != index ||
        (index && bytes_confirm(joiner, buffer - 1, buffer)))
        return false;
    if (index + 1 == stream->buffers.count)
        return index && !stream->is_growing && !joiner->recording->perf.unfinished;
    return closing_record(joiner, index + 1, &cursor) && !bytes_confirm(joiner, buffer, buffer + 1);
}

void repair_snapshots(struct joiner *joiner)
{
    const struct stream *stream = joiner->stream;
    if (joiner->recording->perf.lost_records || stream->has_strays)
        return;
    size_t cursor = 0;
    const struct aux_record *last_closing = NULL;
    for (size_t i = 0; i < stream->buffers.count; i++) {
        struct buffer *buffer = &stream->buffers.items[i];
        const struct aux_record *closing = closing_record(joiner, i, &cursor);
        if (!closing && (last_closing || !i) && snapshot_is_damaged(joiner, i, cursor)) {
            const struct aux_record *record = &stream->aux_records.items[cursor];
            report(joiner, buffer, "it was put where the AUX record before it ends");
            /* A snapshot that goes on from the last may be padded. One that does not has a round size. */
            buffer->aux_offset =
                last_closing ? aux_end(buffer - 1) - padding_after(joiner, last_closing, buffer - 1) : 0;
            if (padding_after(joiner, record, buffer) > trailing_zeros(joiner->recording, buffer))
                buffer->aux_offset = record->end + joiner->ring_size - buffer->size;
        }
        last_closing = closing;
    }
}

/* Tools that make up recordings may leave every offset at 0. */
static bool is_unnumbered(const struct stream *stream)
{
    ARRAY_EACH (buffer, stream->buffers)
        if (buffer->aux_offset)
            return false;
    return stream->buffers.count > 2;
}

void repair_buffers(struct joiner *joiner)
{
    struct stream *stream = joiner->stream;
    const struct aux_record *records = stream->aux_records.items;
    size_t first = 0, end = 0, count = is_unnumbered(stream) ? 0 : stream->buffers.count;
    /* Live input has judged a buffer whose predecessor it has dropped. */
    for (size_t i = stream->buffers.items->offset > 0; i < count; i++) {
        while (end < stream->aux_records.count && records[end].buffers_before <= i + 1)
            end++;
        while (first < end && records[first].buffers_before + (size_t)1 < i)
            first++;
        struct buffer *buffer = &stream->buffers.items[i];
        struct neighbourhood near = {joiner->recording,
                                     i ? buffer - 1 : NULL,
                                     buffer,
                                     i + 1 < count ? buffer + 1 : NULL,
                                     records ? records + first : NULL,
                                     records ? records + end : NULL};
        bool follows_on = buffer->aux_offset == (i ? aux_end(buffer - 1) : 0);
        if (!follows_on ||
            (near.after ? !meets(aux_end(buffer), near.after->aux_offset) : stream->is_growing))
            repair_buffer(joiner, &near, buffer);
    }
}
