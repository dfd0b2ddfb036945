#include "backends/etm/opencsd/demux.h"

#include "backends/etm/opencsd/follower.h"
#include "backends/etm/opencsd/source.h"
#include "core/model/error.h"

#include <stdio.h>

/* Sources are kept from piece to piece, since the library leaks a little with each tree. */
struct kept_source {
    struct table_key key; /* the unit and the trace ID */
    struct source *source;
};

/* A source in the frames that is not decoded, such as an ITM or a trace ID that no unit has. Real boards mix
 * these in, so its bytes are only counted. An A-sync among them shows that instruction trace is left out,
 * which is an error. */
struct other_source {
    struct td_context context;
    uint64_t bytes;
    uint8_t zeros, sync_zeros;
    bool is_counted, has_synced;
};

struct demux {
    struct decoding decoding;
    const struct survey *survey; /* NULL once a barrier has made it stale */
    struct table kept;
    bool met[ID_COUNT];
    struct source *sources[ID_COUNT];     /* of the IDs met; NULL for those that are not decoded */
    struct other_source others[ID_COUNT]; /* of the IDs met */
    unsigned current_id;
    struct source *current;
    bool was_interrupted;
};

void demux_free(struct demux *demux)
{
    if (!demux)
        return;
    TABLE_EACH (struct kept_source, kept, demux->kept)
        source_free(kept->source);
    table_free(&demux->kept);
    if (demux->decoding.flow)
        flow_free(demux->decoding.flow);
    free(demux);
}

static bool carries_ids(const struct demux *demux)
{
    const struct piece *piece = demux->decoding.piece;
    return framing_of_run(demux->decoding.job->recording, piece->stream, piece->run) != FRAMING_NONE;
}

static bool has_earlier_bytes(const struct demux *demux, unsigned id)
{
    return demux->survey && demux->survey->sources[id].bytes;
}

/* Brings a source to the state that it has at the start of the piece. The items that this makes lie before
 * the piece, so the core drops them. */
static void replay(struct demux *demux, struct source *source)
{
    const struct surveyed_source *earlier = &demux->survey->sources[source->id];
    struct frame_reader reader = demux->survey->reader;
    reader.place = earlier->replay_from;
    reader.window_end = 0;
    reader.expected_end = earlier->last_frame + FRAME_SIZE;
    struct frame frame = {0};
    while (reader.place.offset <= earlier->last_frame && frame_next(&reader, &frame))
        for (unsigned i = 0; i < frame.burst_count; i++)
            if (frame.bursts[i].id == source->id)
                source_take(source, &frame, frame.bursts[i]);
    source_flush(source);
}

static struct source *kept_source(struct demux *demux, const struct unit *unit, uint8_t id)
{
    struct kept_source *kept =
        table_find_or_add(&demux->kept, sizeof *kept, (struct table_key){(uintptr_t)unit, id});
    if (kept && !kept->source)
        kept->source = source_create(&demux->decoding, unit, id);
    if (kept && kept->source)
        return kept->source;
    job_fail(demux->decoding.job, TD_NO_MEMORY, OUT_OF_MEMORY);
    return NULL;
}

struct obstacle {
    enum td_cause cause;
    const char *message, *advice;
    char detail[128];
};

static struct obstacle obstacle_of(const struct unit *unit, const struct source *source)
{
    struct obstacle obstacle = {TD_CAUSE_NO_SETTING, NULL, NULL, ""};
    if (!unit)
        obstacle.message = "the header describes no trace unit for this source";
    else if (unit->protocol == PROTOCOL_OTHER)
        obstacle =
            (struct obstacle){TD_CAUSE_NO_BACKEND, "there is no decoder for this kind of source", NULL, ""};
    else if (unit_list_missing(unit, obstacle.detail, sizeof obstacle.detail))
        obstacle.message = "registers of this source's trace unit are missing",
        obstacle.advice = "give each as --set KEY=VALUE";
    else if (source && !source->tree)
        obstacle =
            (struct obstacle){TD_CAUSE_NO_BACKEND, "OpenCSD refuses this source's registers", NULL, ""};
    return obstacle;
}

static void meet_other_source(struct demux *demux, const struct unit *unit, struct td_context context)
{
    const struct surveyed_source *earlier = has_earlier_bytes(demux, context.id)
                                                ? &demux->survey->sources[context.id]
                                                : &(struct surveyed_source){0};
    demux->others[context.id] = (struct other_source){
        .context = context,
        .bytes = earlier->bytes,
        .zeros = earlier->zeros,
        .sync_zeros = unit_sync_zeros(demux->decoding.job->recording, unit),
        .is_counted = true,
        .has_synced = earlier->sync_end != 0,
    };
}

static struct job *show_other_source(struct demux *demux, const struct other_source *other)
{
    show_context(demux->decoding.job, &other->context);
    return demux->decoding.job;
}

static void count_other_source(struct demux *demux, const struct frame *frame, struct burst burst)
{
    struct other_source *other = &demux->others[burst.id];
    other->bytes += burst.count;
    for (unsigned i = burst.first; i < (unsigned)burst.first + burst.count && !other->has_synced; i++) {
        other->has_synced = frame->data[i] == 0x80 && other->sync_zeros && other->zeros >= other->sync_zeros;
        other->zeros = frame->data[i] ? 0 : (uint8_t)min_u64(other->zeros + 1U, UINT8_MAX);
        if (!other->has_synced)
            continue;
        struct job *job = show_other_source(demux, other);
        struct td_item *item = emit_error(job, frame->offset + frame->distances[i], TD_CAUSE_NO_SETTING,
                                          obstacle_of(NULL, NULL).message, NULL);
        item_set_text(item, TD_ERROR_DETAIL, job_format_text(job, "trace ID 0x%x", burst.id));
    }
}

/* Readies the source of an ID, whose first byte in this piece is at `offset`. */
static struct source *meet_source(struct demux *demux, uint8_t id, uint64_t offset)
{
    struct job *job = demux->decoding.job;
    const struct stream *stream = demux->decoding.piece->stream;
    bool framed = carries_ids(demux);
    demux->others[id].is_counted = false;
    if (framed && !id_is_source(id))
        return NULL;
    const struct unit *unit =
        framed ? unit_of_id(job->recording, stream, id) : unit_of_stream(job->recording, stream, &id);
    struct td_context context = source_context(stream, unit, id);
    if (!selection_takes_source(job->selection, &context))
        return NULL;
    if (framed && (!unit || unit->protocol == PROTOCOL_OTHER) &&
        stream_has_known_protocol(job->recording, stream)) {
        meet_other_source(demux, unit, context);
        return NULL;
    }

    struct source *source = obstacle_of(unit, NULL).message ? NULL : kept_source(demux, unit, id);
    struct obstacle obstacle = obstacle_of(unit, source);
    if (!unit && framed)
        snprintf(obstacle.detail, sizeof obstacle.detail, "trace ID 0x%x", id);
    if (obstacle.message && !has_earlier_bytes(demux, id)) {
        show_context(job, &context);
        struct td_item *item = emit_error(job, offset, obstacle.cause, obstacle.message, obstacle.advice);
        if (obstacle.detail[0])
            item_set_text(item, TD_ERROR_DETAIL, job_format_text(job, "%s", obstacle.detail));
    }
    if (obstacle.message || !source)
        return NULL;
    source_start(source, offset);
    if (has_earlier_bytes(demux, id))
        replay(demux, source);
    return source;
}

static struct source *source_of(struct demux *demux, uint8_t id, uint64_t offset)
{
    if (!demux->met[id]) {
        demux->met[id] = true;
        demux->sources[id] = meet_source(demux, id, offset);
    }
    return demux->sources[id];
}

static void flush_current(struct demux *demux)
{
    if (demux->current)
        source_flush(demux->current);
}

static void forget_sources(struct demux *demux)
{
    memset(demux->met, 0, sizeof demux->met);
    demux->current = NULL;
    demux->current_id = ID_COUNT;
}

/* Ends every source, since trace is lost at `offset` or the run ends there. */
static void finish_sources(struct demux *demux, uint64_t offset, enum ending ending)
{
    struct decoding *decoding = &demux->decoding;
    const struct run *run = decoding->piece->run;
    flush_current(demux);
    bool has_bytes = decoding->ownerless > 0, is_all_decoded = true;
    for (unsigned id = 0; id < ID_COUNT; id++) {
        if (!demux->met[id] && !has_earlier_bytes(demux, id))
            continue;
        bool is_decoded = source_of(demux, (uint8_t)id, offset) != NULL;
        has_bytes |= is_decoded;
        const struct other_source *other = &demux->others[id];
        is_all_decoded &= is_decoded || !id_is_source(id) || (other->is_counted && !other->has_synced);
        if (other->is_counted)
            emit_gap(show_other_source(demux, other), offset, TD_GAP_OTHER_SOURCE, other->bytes);
    }

    bool never_synced =
        !decoding->saw_sync && is_all_decoded && !demux->was_interrupted && offset == run->end - 1;
    if (never_synced && has_bytes)
        report_unsynced(decoding, &decoding->piece->stream->info.context, offset, run->begin,
                        run->end - run->begin);
    if (!never_synced)
        report_ownerless(decoding, offset);
    for (unsigned id = 0; id < ID_COUNT && !never_synced; id++)
        if (demux->met[id] && demux->sources[id])
            source_finish(demux->sources[id], offset, ending);
    forget_sources(demux);
    demux->survey = NULL;
    demux->was_interrupted = true;
}

static void count_ownerless(struct decoding *decoding, uint64_t offset, unsigned count)
{
    if (!decoding->ownerless)
        decoding->ownerless_offset = offset;
    decoding->ownerless += count;
}

static void switch_source(struct demux *demux, uint8_t id, uint64_t offset)
{
    flush_current(demux);
    bool goes_on =
        demux->current_id == ID_COUNT && has_earlier_bytes(demux, id) && demux->survey->last_id == id;
    demux->current_id = id;
    demux->current = source_of(demux, id, offset);
    if (demux->current && !goes_on)
        demux->current->burst_start = offset;
}

void demux_take(struct demux *demux, const struct frame *frame)
{
    struct decoding *decoding = &demux->decoding;
    bool interleaves = decoding->job->levels & TD_LEVEL_RAW;
    for (unsigned i = 0; i < frame->burst_count; i++) {
        struct burst burst = frame->bursts[i];
        uint64_t offset = frame->offset + frame->distances[burst.first];
        if (burst.id != demux->current_id)
            switch_source(demux, burst.id, offset);
        if (demux->current)
            source_take(demux->current, frame, burst);
        else if (demux->others[burst.id].is_counted)
            count_other_source(demux, frame, burst);
        else if (burst.id == NO_ID && carries_ids(demux))
            count_ownerless(decoding, offset, burst.count);
    }
    if (LIKELY(frame->type == FRAME_DATA && !interleaves))
        return;
    flush_current(demux);
    if (frame->type == FRAME_UNALIGNED)
        count_ownerless(decoding, frame->offset, frame->size);
    else if (frame->type == FRAME_BARRIER || frame->type == FRAME_BROKEN)
        finish_sources(demux, frame->offset, ENDING_IN_LOSS);
}

bool demux_begin(struct demux **slot, struct job *job, const struct piece *piece, const struct survey *survey)
{
    if (!*slot)
        *slot = calloc(1, sizeof **slot);
    struct demux *demux = *slot;
    bool follows = job->levels & (TD_LEVEL_ELEMENT | FLOW_LEVELS);
    if (demux && follows && !demux->decoding.flow)
        demux->decoding.flow = flow_create(job, NULL, NULL);
    if (!demux || (follows && !demux->decoding.flow)) {
        job_fail(job, TD_NO_MEMORY, OUT_OF_MEMORY);
        return false;
    }
    struct decoding *decoding = &demux->decoding;
    decoding->job = job;
    decoding->piece = piece;
    decoding->library = ocsd_get_version();
    decoding->saw_sync = survey->saw_sync;
    decoding->ownerless = 0;
    demux->survey = survey;
    demux->was_interrupted = false;
    forget_sources(demux);
    return true;
}

bool demux_awaits_packet(struct demux *demux)
{
    const struct piece *piece = demux->decoding.piece;
    if (piece->end != selection_stream_end(demux->decoding.job->selection, piece->stream))
        return false;
    flush_current(demux);
    for (unsigned id = 0; id < ID_COUNT; id++) {
        bool has_bytes = demux->met[id] || has_earlier_bytes(demux, id);
        const struct source *source = has_bytes ? source_of(demux, (uint8_t)id, piece->end) : NULL;
        if (source && source_unfinished_packet_offset(source) < piece->end)
            return true;
    }
    return false;
}

void demux_end(struct demux *demux)
{
    const struct job *job = demux->decoding.job;
    const struct piece *piece = demux->decoding.piece;
    const struct run *run = piece->run;
    flush_current(demux);
    if (job->stopped || (piece->end < run->end && !demux_awaits_packet(demux)))
        return;
    const struct buffer *buffer = stream_buffer_at(piece->stream, run->end - 1);
    enum ending ending = ENDING_CLEAN;
    if (buffer->cut_short && run->end == buffer->offset + buffer->size)
        ending = ENDING_IN_CUT_FILE;
    else if (run->ends_in_loss || job->recording->snapshots ||
             job->recording->container == CONTAINER_DIRECTORY)
        ending = ENDING_IN_LOSS;
    finish_sources(demux, run->end - 1, ending);
}
