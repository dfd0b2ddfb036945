#include "backends/etm/opencsd/demux.h"

#include "backends/etm/opencsd/catch_up.h"
#include "core/model/error.h"

#include <stdio.h>

/* Below this size, a stream is decoded whole for a slice by time. */
enum { WORTH_SKIPPING = 1 << 20 };

/* Decoders are kept from piece to piece, to go on where they stopped, and since the library leaks a little
 * with each. */
struct kept_entry {
    struct table_key key; /* the unit and the trace ID */
    struct kept_source *kept;
};

/* A source in the frames that is not decoded, such as an ITM or a trace ID that no unit has. Real boards mix
 * these in, so its bytes are only counted. An A-sync among them shows that instruction trace is left out,
 * which is an error. */
struct other_source {
    struct td_context context;
    struct bookmark bookmark;
    struct sync_finder finder;
    uint64_t bytes;
    bool has_synced;
};

enum treatment { UNMET, IGNORED, DECODED, COUNTED };

struct demux {
    struct decoding decoding;
    struct sync_lookup lookup;
    struct table kept;
    const struct sink_state *state; /* before the frame in hand */
    struct sink_state start;        /* at the piece's start; afresh after a barrier */
    uint64_t unbroken_from;         /* this thread has taken every selected byte of the run from here on */
    bool skips_by_time, has_skipped;
    uint8_t treatments[ID_COUNT];
    struct kept_source *decoded[ID_COUNT];
    struct other_source others[ID_COUNT];
    unsigned current_id;
    struct source *current;
};

void demux_free(struct demux *demux)
{
    if (!demux)
        return;
    TABLE_EACH (struct kept_entry, entry, demux->kept) {
        if (entry->kept)
            kept_source_free(entry->kept);
        free(entry->kept);
    }
    table_free(&demux->kept);
    execution_free(demux->decoding.execution);
    free(demux);
}

void demux_finish(struct demux *demux)
{
    if (demux && demux->decoding.execution)
        execution_finish(demux->decoding.execution);
}

static bool carries_ids(const struct demux *demux)
{
    const struct piece *piece = demux->decoding.piece;
    return framing_of_run(demux->decoding.job->recording, piece->stream, piece->run) != FRAMING_NONE;
}

static bool has_earlier_bytes(const struct demux *demux, unsigned id)
{
    return id_set_has(&demux->start.ids, id);
}

/* Uses a bookmark up. Returns the place to go on from, or NULL if the source must start afresh. */
static const struct frame_position *take_bookmark(const struct demux *demux, struct bookmark *bookmark)
{
    const struct sink_state *start = &demux->start;
    uint64_t offset = bookmark->place.offset;
    bool serves =
        bookmark->run == demux->lookup.run && offset > start->since.offset && offset <= start->place.offset;
    bookmark->run = NULL;
    if (!serves)
        return NULL;
    return offset >= demux->unbroken_from ? &start->place : &bookmark->place;
}

static struct kept_source *kept_source(struct demux *demux, const struct unit *unit, uint8_t id)
{
    struct kept_entry *entry =
        table_find_or_add(&demux->kept, sizeof *entry, (struct table_key){(uintptr_t)unit, id});
    if (entry && !entry->kept)
        entry->kept = calloc(1, sizeof *entry->kept);
    struct kept_source *kept = entry ? entry->kept : NULL;
    if (kept && !kept->source)
        kept->source = source_create(&demux->decoding, unit, id);
    if (kept && kept->source)
        return kept;
    job_fail(demux->decoding.job, TD_NO_MEMORY, OUT_OF_MEMORY);
    return NULL;
}

static uint64_t find_next_timestamp(const struct source *source, bool must_be_own)
{
    struct demux *demux = (struct demux *)source->decoding; /* its first member */
    struct kept_source *kept = kept_source(demux, source->unit, source->id);
    return kept ? scout_next_timestamp(&kept->scout, demux->lookup, source, must_be_own) : NO_TICKS;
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
        obstacle.advice = "give each in `settings` as KEY=VALUE";
    else if (source && !source->tree)
        obstacle =
            (struct obstacle){TD_CAUSE_NO_BACKEND, "OpenCSD refuses this source's registers", NULL, ""};
    return obstacle;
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
    unsigned size =
        other->has_synced ? 0 : sync_finder_scan(&other->finder, frame->data + burst.first, burst.count);
    if (!size)
        return;
    other->has_synced = true;
    struct job *job = show_other_source(demux, other);
    struct td_item *item = emit_error(job, frame->offset + frame->distances[burst.first + size - 1],
                                      TD_CAUSE_NO_SETTING, obstacle_of(NULL, NULL).message, NULL);
    item_set_text(item, TD_ERROR_DETAIL, job_format_text(job, "trace ID 0x%x", burst.id));
}

static void meet_other_source(struct demux *demux, const struct unit *unit, struct td_context context)
{
    struct other_source *other = &demux->others[context.id];
    const struct frame_position *from = take_bookmark(demux, &other->bookmark);
    if (!from) {
        *other = (struct other_source){
            .context = context, .finder.sync_zeros = unit_sync_zeros(demux->decoding.job->recording, unit)};
        from = &demux->start.since;
    }
    if (!has_earlier_bytes(demux, context.id))
        return;
    struct burst_reader reader;
    burst_reader_start(&reader, &demux->lookup, (uint8_t)context.id, *from, from->offset,
                       demux->start.place.offset);
    job_choose_items(demux->decoding.job, ITEMS_NONE);
    for (struct burst burst; burst_reader_next(&reader, &burst);)
        count_other_source(demux, &reader.frame, burst);
    job_choose_items(demux->decoding.job, ITEMS_ALL);
}

/* Brings a decoder to the piece's start. False if a slice by time has nothing of its source in the piece. */
static bool ready_source(struct demux *demux, struct kept_source *kept)
{
    struct decoding *decoding = &demux->decoding;
    uint64_t ownerless = decoding->ownerless.size;
    decoding->ownerless.size = 0; /* or a sync point in the earlier trace would use them up */
    bool saw_sync = decoding->saw_sync;
    job_choose_items(demux->decoding.job, ITEMS_NONE);
    bool is_skipped =
        demux->skips_by_time &&
        lies_outside_times(kept, &demux->lookup, demux->start.place.offset, decoding->piece->end);
    if (is_skipped) {
        demux->has_skipped = true;
    } else {
        const struct frame_position *from = take_bookmark(demux, &kept->bookmark);
        if (has_earlier_bytes(demux, kept->source->id))
            catch_up(kept, &demux->lookup, from, &demux->start);
        else
            kept_source_start(kept, demux->start.place.offset);
    }
    job_choose_items(demux->decoding.job, ITEMS_ALL);
    /* The first sync point of any source reports the ownerless bytes. */
    bool has_synced = is_skipped || kept->source->has_synced;
    decoding->saw_sync = saw_sync || has_synced;
    decoding->ownerless.size = has_synced ? 0 : ownerless;
    return !is_skipped;
}

/* The bytes that belong to no source are reported by the first that syncs, so until then all are needed. */
static bool skips_source(struct demux *demux, uint8_t id)
{
    const struct decoding *decoding = &demux->decoding;
    const bool *skipped = decoding->job->skipped_ids;
    bool skips =
        skipped && skipped[id] && (skipped[NO_ID] || (decoding->saw_sync && !decoding->ownerless.size));
    demux->has_skipped |= skips;
    return skips;
}

/* Decides what to do with an ID, whose first byte in this piece is at `offset`. */
static enum treatment meet_source(struct demux *demux, uint8_t id, uint64_t offset)
{
    struct job *job = demux->decoding.job;
    const struct stream *stream = demux->decoding.piece->stream;
    bool framed = carries_ids(demux);
    if (framed && !id_is_source(id))
        return IGNORED;
    const struct unit *unit =
        framed ? unit_of_id(job->recording, stream, id) : unit_of_stream(job->recording, stream, &id);
    struct td_context context = source_context(stream, unit, id);
    if (!selection_takes_source(job->selection, &context) || skips_source(demux, id))
        return IGNORED;
    if (framed && (!unit || unit->protocol == PROTOCOL_OTHER) &&
        stream_has_known_protocol(job->recording, stream)) {
        meet_other_source(demux, unit, context);
        return COUNTED;
    }

    struct kept_source *kept = obstacle_of(unit, NULL).message ? NULL : kept_source(demux, unit, id);
    struct obstacle obstacle = obstacle_of(unit, kept ? kept->source : NULL);
    if (!unit && framed)
        snprintf(obstacle.detail, sizeof obstacle.detail, "trace ID 0x%x", id);
    if (obstacle.message && !has_earlier_bytes(demux, id)) {
        show_context(job, &context);
        struct td_item *item = emit_error(job, offset, obstacle.cause, obstacle.message, obstacle.advice);
        if (obstacle.detail[0])
            item_set_text(item, TD_ERROR_DETAIL, job_format_text(job, "%s", obstacle.detail));
    }
    demux->decoded[id] = kept;
    return kept && !obstacle.message && ready_source(demux, kept) && !skips_source(demux, id) ? DECODED
                                                                                              : IGNORED;
}

/* NULL for an ID that is not decoded. */
static struct source *source_of(struct demux *demux, unsigned id, uint64_t offset)
{
    if (demux->treatments[id] == UNMET)
        demux->treatments[id] = (uint8_t)meet_source(demux, (uint8_t)id, offset);
    return demux->treatments[id] == DECODED && demux->decoded[id] ? demux->decoded[id]->source : NULL;
}

static bool has_bytes(const struct demux *demux, unsigned id)
{
    return demux->treatments[id] != UNMET || has_earlier_bytes(demux, id);
}

static void flush_current(struct demux *demux)
{
    if (demux->current)
        source_flush(demux->current);
}

static void forget_sources(struct demux *demux)
{
    memset(demux->treatments, UNMET, sizeof demux->treatments);
    demux->current = NULL;
    demux->current_id = ID_COUNT;
}

static bool was_interrupted(const struct demux *demux)
{
    return demux->state->since.offset > demux->lookup.run->begin;
}

/* Ends every source, since trace is lost at `offset` or the run ends there. */
static void finish_sources(struct demux *demux, uint64_t offset, enum ending ending)
{
    struct decoding *decoding = &demux->decoding;
    const struct run *run = decoding->piece->run;
    flush_current(demux);
    bool has_trace = decoding->ownerless.size > 0, is_all_decoded = true;
    for (unsigned id = 0; id < ID_COUNT; id++) {
        if (!has_bytes(demux, id))
            continue;
        bool is_decoded = source_of(demux, id, offset) != NULL, is_counted = demux->treatments[id] == COUNTED;
        has_trace |= is_decoded;
        const struct other_source *other = &demux->others[id];
        is_all_decoded &= is_decoded || !id_is_source(id) || (is_counted && !other->has_synced);
        if (is_counted)
            emit_gap(show_other_source(demux, other), offset, TD_GAP_OTHER_SOURCE, other->bytes);
    }

    bool never_synced =
        !decoding->saw_sync && is_all_decoded && !was_interrupted(demux) && offset == run->end - 1;
    if (never_synced && has_trace)
        report_unsynced(decoding, &decoding->piece->stream->info.context, offset, run->begin,
                        run->end - run->begin);
    if (!never_synced)
        report_ownerless(decoding, offset);
    for (unsigned id = 0; id < ID_COUNT && !never_synced; id++)
        if (demux->treatments[id] == DECODED)
            source_finish(demux->decoded[id]->source, offset, ending);
    forget_sources(demux);
    demux->start = sink_state_afresh((struct frame_position){.offset = offset});
}

static void switch_source(struct demux *demux, uint8_t id, uint64_t offset)
{
    flush_current(demux);
    bool goes_on = demux->current_id == ID_COUNT && demux->start.last_id == id;
    demux->current_id = id;
    demux->current = source_of(demux, id, offset);
    if (demux->current)
        demux->current->burst_start = goes_on ? demux->start.burst_start : offset;
}

void demux_take(struct demux *demux, const struct frame *frame)
{
    struct decoding *decoding = &demux->decoding;
    bool interleaves = decoding->job->levels & TD_LEVEL_RAW;
    for (unsigned i = 0; i < frame->burst_count; i++) {
        struct burst burst = frame->bursts[i];
        if (burst.id != demux->current_id)
            switch_source(demux, burst.id, burst_offset(frame, burst));
        if (demux->current)
            source_take(demux->current, frame, burst);
        else if (demux->treatments[burst.id] == COUNTED)
            count_other_source(demux, frame, burst);
        else if (burst.id == NO_ID && carries_ids(demux))
            ownerless_add(&decoding->ownerless, burst_offset(frame, burst), burst.count);
    }
    if (LIKELY(frame->type == FRAME_DATA && !interleaves))
        return;
    flush_current(demux);
    if (frame->type == FRAME_UNALIGNED)
        ownerless_add(&decoding->ownerless, frame->offset, frame->size);
    else if (frame_interrupts(frame))
        finish_sources(demux, frame->offset, ENDING_IN_LOSS);
}

bool demux_begin(struct demux **slot, const struct sync_lookup *lookup, const struct piece *piece,
                 const struct sink_state *state, bool goes_on)
{
    struct job *job = lookup->job;
    if (!*slot)
        *slot = calloc(1, sizeof **slot);
    struct demux *demux = *slot;
    bool follows = job->levels & (TD_LEVEL_ELEMENT | FLOW_LEVELS);
    if (demux && follows && !demux->decoding.execution)
        demux->decoding.execution = execution_create(job);
    if (!demux || (follows && !demux->decoding.execution)) {
        job_fail(job, TD_NO_MEMORY, OUT_OF_MEMORY);
        return false;
    }
    struct decoding *decoding = &demux->decoding;
    decoding->job = job;
    decoding->piece = piece;
    decoding->find_next_timestamp = find_next_timestamp;
    if (follows)
        execution_begin_piece(decoding->execution, piece);
    decoding->library = ocsd_get_version();
    demux->lookup = *lookup;
    demux->state = state;
    demux->start = *state;
    demux->skips_by_time = job->selection->asked.times.count && piece->stream->info.bytes >= WORTH_SKIPPING;
    if (!goes_on || demux->has_skipped)
        demux->unbroken_from = state->place.offset;
    demux->has_skipped = false;
    forget_sources(demux);
    if (goes_on)
        return true;
    decoding->saw_sync = false;
    decoding->ownerless = state->ownerless;
    /* Whether those have been reported depends on every source. */
    for (unsigned id = 0; id < ID_COUNT && decoding->ownerless.size; id++)
        if (has_earlier_bytes(demux, id))
            source_of(demux, id, piece->begin);
    return true;
}

bool demux_awaits_item(struct demux *demux)
{
    const struct decoding *decoding = &demux->decoding;
    uint64_t first = decoding->job->selection->bytes.first, end = decoding->piece->end;
    flush_current(demux);
    for (unsigned id = 0; id < ID_COUNT; id++)
        if (has_bytes(demux, id))
            source_of(demux, id, end);
    /* These two gaps are reported only once it is known whether any source syncs. */
    if ((decoding->ownerless.size && decoding->ownerless.offset >= first &&
         decoding->ownerless.offset < end) ||
        (!decoding->saw_sync && !was_interrupted(demux)))
        return true;
    bool awaits = false;
    for (unsigned id = 0; id < ID_COUNT; id++) {
        const struct source *source = demux->treatments[id] == DECODED ? demux->decoded[id]->source : NULL;
        uint64_t offset = source ? source_unfinished_offset(source) : UINT64_MAX;
        if (offset < end)
            awaits = true;
        else if (source)
            demux->treatments[id] = IGNORED;
    }
    if (demux->current && demux->treatments[demux->current_id] == IGNORED)
        demux->current = NULL;
    return awaits;
}

static enum ending ending_of_run(const struct recording *recording, const struct piece *piece)
{
    const struct run *run = piece->run;
    const struct buffer *buffer = stream_buffer_at(piece->stream, run->end - 1);
    if (buffer->cut_short && run->end == buffer->offset + buffer->size)
        return ENDING_IN_CUT_FILE;
    bool is_cut_off =
        run->ends_in_loss || recording->trace.snapshots || recording->container == CONTAINER_DIRECTORY;
    return is_cut_off ? ENDING_IN_LOSS : ENDING_CLEAN;
}

void demux_end(struct demux *demux)
{
    const struct job *job = demux->decoding.job;
    const struct piece *piece = demux->decoding.piece;
    struct bookmark here = {piece->run, demux->state->place};
    flush_current(demux);
    if (here.place.offset == piece->run->end && !job->stopped)
        finish_sources(demux, piece->run->end - 1, ending_of_run(job->recording, piece));
    for (unsigned id = 0; id < ID_COUNT; id++)
        if (demux->treatments[id] == DECODED)
            demux->decoded[id]->bookmark = here;
        else if (demux->treatments[id] == COUNTED)
            demux->others[id].bookmark = here;
}
