#include "backends/etm/opencsd/scout.h"

#include "backends/etm/opencsd/feeder.h"
#include "core/model/error.h"

void scout_free(struct scout *scout)
{
    source_free(scout->decoder);
    stream_reader_free(&scout->bytes);
}

/* Takes a burst that may reach past `asked`, a byte at a time. True when a timestamp ends there. */
static bool finds_timestamp(struct scout *scout, const struct frame *frame, struct burst burst)
{
    source_flush(scout->decoder);
    for (; burst.count; burst.first++, burst.count--) {
        scout->decoder->whole_timestamp = 0;
        source_take(scout->decoder, frame, (struct burst){burst.id, burst.first, 1});
        source_flush(scout->decoder);
        scout->reached = burst_offset(frame, burst);
        if (scout->reached > scout->asked && scout->decoder->whole_timestamp) {
            scout->timestamp = scout->decoder->whole_timestamp;
            return true;
        }
    }
    return false;
}

static void read_on(struct scout *scout, const struct sync_lookup *lookup)
{
    struct burst_reader reader;
    burst_reader_start(&reader, lookup, scout->decoder->id, scout->place, scout->reached + 1,
                       lookup->run->end);
    struct frame_position before = scout->place;
    for (struct burst burst; burst_reader_next(&reader, &burst); before = reader.frames.place) {
        if (before.offset <= reader.frame.offset)
            scout->place = before;
        if (reader.frames.place.offset <= scout->asked)
            source_take(scout->decoder, &reader.frame, burst);
        else if (finds_timestamp(scout, &reader.frame, burst))
            return;
    }
    /* Reading also stops at a barrier, and the trace beyond that has timestamps again. */
    scout->reached = max_u64(scout->reached, reader.frames.place.offset);
    scout->timestamp = NO_TICKS;
}

static uint64_t find_timestamp(struct scout *scout, struct sync_lookup lookup, const struct source *source)
{
    uint64_t offset = source->packet_offset;
    bool is_behind = scout->run == lookup.run && scout->asked <= offset;
    if (is_behind && offset < scout->reached)
        return scout->timestamp;
    /* The caller is in the middle of its own reader's bytes. */
    scout->bytes.inputs = lookup.bytes->inputs;
    lookup.bytes = &scout->bytes;
    /* No timestamp can be read after an A-sync alone, which damage can leave. */
    uint64_t start = source->has_trace_info ? source->trace_info_offset : offset;
    size_t rank = sync_index_rank(&lookup, source->id, start + 1);
    struct sync_point point;
    if (!rank || !sync_index_get(&lookup, source->id, rank - 1, offset + 1, &point) ||
        (!scout->decoder && !(scout->decoder = source_create_summariser(source))))
        return NO_TICKS;
    if (!is_behind || scout->reached < point.offset) {
        source_start_after_sync(scout->decoder, point.offset);
        scout->place = point.frame;
        scout->reached = point.offset;
    }
    scout->run = lookup.run;
    scout->asked = offset;
    read_on(scout, &lookup);
    if (scout->bytes.failed)
        job_fail(lookup.job, TD_IO_FAILED, READ_FAILED);
    return scout->timestamp;
}

uint64_t scout_next_timestamp(struct scout *scout, struct sync_lookup lookup, const struct source *source,
                              bool must_be_own)
{
    uint64_t timestamp = find_timestamp(scout, lookup, source);
    if (timestamp == NO_TICKS || !must_be_own)
        return timestamp;
    const struct source *ahead = scout->decoder;
    /* A unit that syncs while tracing is on gives its context again before its timestamp. */
    bool synced_while_off = ahead->trace_info_offset > source->packet_offset && !ahead->has_context;
    return ahead->break_offset >= source->packet_offset || synced_while_off ? NO_TICKS : timestamp;
}
