#include "core/stream/repair.h"

#include "core/stream/aux_records.h"
#include "core/stream/collect.h"
#include "core/stream/repair_buffers.h"

#include <inttypes.h>

/* A record is judged by so many that follow it. Damage is found if fewer than this in a row have it. */
enum { LOOK_AHEAD = 4 };

enum { MAX_ALIGNMENT = 4096 };

/* Of the records after a growing stream's last buffer, so many may be placed that add no bytes to it. The
 * rest wait, where live input can bound them. */
enum { MAX_EMPTY_RECORDS = 256 };

#define NO_OFFSET UINT64_MAX

/* What holds for all of a stream's records. */
struct chain {
    struct joiner *joiner;
    struct aux_record *first, *end;
    uint64_t start, reach; /* where the buffers start and end */
    uint64_t restart;      /* where they start again, or NO_OFFSET */
};

/* The few records that follow the one being judged. Those that start before its predecessor's end, or have no
 * offset, are no evidence: they count only in `asked`. */
struct sequel {
    unsigned asked, overlapped;
    uint64_t begin; /* of the earliest, or NO_OFFSET */
};

static void report(struct joiner *joiner, const struct aux_record *record, const char *advice)
{
    bool states_end = aux_offset_is_end(joiner->recording, record->flags);
    recording_note(joiner->recording, TD_CAUSE_DAMAGED, record->file_offset, advice,
                   "an AUX record of %s has an offset and size, %" PRIu64 " and %" PRIu64
                   ", that do not fit those around it",
                   joiner->stream->info.name, states_end ? record->end : record->end - record->size,
                   record->size);
}

void repair_aux_record(struct joiner *joiner, struct aux_record *record, uint64_t begin, uint64_t end)
{
    report(joiner, record, "it was given the bytes that the other records leave for it");
    record->end = end;
    record->size = end - begin;
    /* Bits that no kernel sets show that the damage has reached the flags too. */
    const uint32_t format = UINT32_C(0xff) << AUX_FORMAT_SHIFT;
    const uint32_t known = format | AUX_TRUNCATED | AUX_OVERWRITE | AUX_PARTIAL | AUX_COLLISION;
    const struct stream *stream = joiner->stream;
    const struct aux_record *other =
        record > stream->aux_records.items ? record - 1 : record + stream->aux_records.count - 1;
    if (record->flags & ~known)
        record->flags = other->flags & format;
    /* Some of the bytes may be those of records that were lost, and so of another time. */
    if (joiner->recording->perf.lost_records)
        record->bound = NO_TIME;
}

static bool restarts(const struct chain *chain, const struct aux_record *record)
{
    return aux_record_begin(record) == chain->restart;
}

static struct sequel ask_sequel(const struct chain *chain, const struct aux_record *record, uint64_t lowest)
{
    struct sequel sequel = {.begin = NO_OFFSET};
    for (const struct aux_record *later = record + 1;
         later < chain->end && sequel.asked < LOOK_AHEAD && !restarts(chain, later); later++) {
        uint64_t begin = aux_record_begin(later);
        sequel.asked++;
        if (begin < lowest || !later->end)
            continue;
        sequel.overlapped += begin < record->end;
        sequel.begin = min_u64(sequel.begin, begin);
    }
    return sequel;
}

/* Whether a write of `size` bytes is what fills the room from `begin` to `end`, and if so where it starts.
 * Some drivers align each write, and the records around the two in doubt show to what. Else NO_OFFSET. */
static uint64_t place_write(const struct chain *chain, const struct aux_record *record, uint64_t size,
                            uint64_t begin, uint64_t end)
{
    if (end < begin || size > end - begin)
        return NO_OFFSET;
    uint64_t bits = MAX_ALIGNMENT;
    const struct aux_record *last = record + min_u64(LOOK_AHEAD + 1, (size_t)(chain->end - record) - 1);
    for (const struct aux_record *other = record - min_u64(LOOK_AHEAD, (size_t)(record - chain->first));
         other <= last; other++)
        bits |= other->size && (other < record || other > record + 1) ? aux_record_begin(other) : 0;
    uint64_t alignment = bits & -bits, padding = -begin & (alignment - 1), spare = end - begin - size;
    if (padding <= spare && spare - padding < alignment)
        return begin + padding;
    return spare <= (end == chain->reach ? MAX_PADDING : 0) ? begin : NO_OFFSET;
}

/* Of a record and the next, which overlap, whether the next is the damaged one. */
static bool next_is_damaged(const struct chain *chain, const struct aux_record *record, uint64_t lowest)
{
    const struct aux_record *next = record + 1;
    /* Where the offset is that of the end, a size that has grown moves the start back. */
    if (aux_offset_is_end(chain->joiner->recording, next->flags) && aux_record_begin(record) == lowest)
        return true;
    uint64_t limit =
        next + 1 < chain->end && !restarts(chain, next + 1) ? aux_record_begin(next + 1) : chain->reach;
    return place_write(chain, record, next->size, record->end, limit) != NO_OFFSET;
}

/* The last record may well tell of trace that is missing. It does not if no ring is so large, or if the last
 * buffer ends with just so many bytes that no record has claimed. */
static bool last_is_damaged(const struct chain *chain, const struct aux_record *record, uint64_t lowest)
{
    const struct joiner *joiner = chain->joiner;
    if (record->end <= chain->reach)
        return false;
    return record->end - max_u64(lowest, chain->reach) > MAX_RING_SIZE ||
           (!joiner->has_snapshots && !joiner->recording->perf.lost_records && record->size > MAX_PADDING &&
            lowest < chain->reach && chain->reach - lowest - record->size <= MAX_PADDING);
}

/* Where a damaged last record is taken to end. In live input, the next record would overlap it if it took in
 * the last buffer's padding. */
static uint64_t end_of_last_write(const struct chain *chain)
{
    const struct joiner *joiner = chain->joiner;
    bool may_be_padded = joiner->stream->is_growing && !joiner->driver->unit_size;
    return chain->reach -
           (may_be_padded ? trailing_zeros(joiner->recording, last_buffer(joiner->stream)) : 0);
}

/* `lowest` is where the record before ended. Returns whether this one was changed. */
static bool check_record(const struct chain *chain, struct aux_record *record, uint64_t lowest)
{
    struct sequel sequel = ask_sequel(chain, record, lowest);
    bool is_damaged = aux_record_begin(record) < lowest || sequel.overlapped > 1;
    if (sequel.overlapped == 1 && sequel.begin == aux_record_begin(record + 1))
        is_damaged |= !next_is_damaged(chain, record, lowest);
    if (record == chain->first)
        lowest = min_u64(chain->start, sequel.begin);
    if (record + 1 == chain->end)
        is_damaged |= last_is_damaged(chain, record, lowest);
    if (!is_damaged)
        return false;
    if (sequel.asked < LOOK_AHEAD)
        note_doubt(chain->joiner, record->file_offset, true);
    if (sequel.asked && sequel.begin == NO_OFFSET) {
        report(chain->joiner, record, "the records after it go on from there");
        return false;
    }
    uint64_t end = sequel.asked ? sequel.begin : max_u64(lowest, chain->reach);
    uint64_t begin = place_write(chain, record, record->size, lowest, end);
    if (begin == NO_OFFSET)
        repair_aux_record(chain->joiner, record, lowest,
                          sequel.asked ? end : max_u64(lowest, end_of_last_write(chain)));
    else
        repair_aux_record(chain->joiner, record, begin, begin + record->size);
    return true;
}

/* Judges the records from index `first` to `end`. Returns whether any was changed. */
static bool repair_records(struct joiner *joiner, size_t first, size_t end)
{
    const struct stream *stream = joiner->stream;
    if (first == end || stream->has_strays)
        return false;
    bool has_buffers = stream->buffers.count;
    struct chain chain = {joiner,
                          stream->aux_records.items,
                          stream->aux_records.items + stream->aux_records.count,
                          has_buffers ? stream->buffers.items->aux_offset : 0,
                          has_buffers ? aux_end(last_buffer(stream)) : 0,
                          NO_OFFSET};
    for (size_t i = 1; i < stream->buffers.count; i++)
        if (stream->buffers.items[i].aux_offset <= stream->buffers.items[i - 1].aux_offset &&
            !(joiner->has_snapshots && stream->buffers.items[i].aux_offset))
            chain.restart = stream->buffers.items[i].aux_offset;
    bool has_changed = false;
    for (struct aux_record *record = chain.first + first; record < chain.first + end; record++) {
        bool starts = record == chain.first || restarts(&chain, record);
        /* Tools that make up recordings may give no offset to a record that has only flags. */
        if (!record->end && !starts)
            record->end = record[-1].end;
        has_changed |= check_record(&chain, record, starts ? 0 : record[-1].end);
    }
    return has_changed;
}

void repair_waiting_records(struct recording *recording, struct stream *stream, size_t first, size_t end)
{
    repair_records(&(struct joiner){.recording = recording, .stream = stream}, first, end);
}

static void recount_announced_bytes(struct stream *stream)
{
    uint64_t announced = 0;
    ARRAY_EACH (record, stream->aux_records)
        announced = add_saturating(announced, record->size);
    stream->info.announced_bytes = min_u64(announced, stream->info.announced_bytes);
}

/* An AUX record mostly comes ahead of its bytes, and has no place in the stream until they are there too. */
static void leave_out_early_records(struct stream *stream)
{
    const struct aux_record *records = stream->aux_records.items;
    uint64_t reach = aux_end(last_buffer(stream));
    size_t count = stream->aux_records.count;
    while (count && records[count - 1].buffers_before == stream->buffers.count)
        count--;
    for (size_t empty = 0; count < stream->aux_records.count && empty < MAX_EMPTY_RECORDS; count++) {
        const struct aux_record *record = &records[count];
        bool overlaps = count && record[-1].end <= reach && aux_record_begin(record) < record[-1].end;
        if (record->end > reach || overlaps)
            break;
        empty += !record->size || record->end <= stream->buffers.items->aux_offset;
    }
    stream->aux_records.count = count;
}

void repair_offsets(struct joiner *joiner)
{
    struct stream *stream = joiner->stream;
    if (!joiner->has_snapshots)
        repair_buffers(joiner);
    if (stream->is_growing)
        leave_out_early_records(stream);
    if (repair_records(joiner, 0, stream->aux_records.count))
        recount_announced_bytes(stream);
    if (joiner->has_snapshots)
        repair_snapshots(joiner);
    while (stream->is_growing && stream->aux_records.count &&
           ARRAY_LAST(stream->aux_records)->end > aux_end(last_buffer(stream)))
        stream->aux_records.count--;
}
