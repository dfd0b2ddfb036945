/* How much of a stream that is still growing can be shown.
 *
 * Its last buffer may end inside a packet, in damage whose extent is not yet known, or in zeros that will
 * turn out to be the recorder's padding. Only a decoder can tell where the last whole packet ends, so the
 * bytes from the last cut on are decoded once without being shown: a probe. */
#include "core/job/job_private.h"
#include "core/job/selection_setup.h"
#include "core/live/state.h"
#include "core/stream/aux_records.h"
#include "core/stream/join.h"

enum {
    MAX_PROBE_FOR_SYNC = 1 << 20,
    FALSE_END_MARGIN = 64, /* a line that ends this near its buffer's end may show differently for that */
};

struct prober {
    struct live *live;
    const struct view *view;
    struct cutter cutter;
    struct selection selection; /* every packet, whatever the caller's leaves out */
    struct planner planner;
    struct job *job; /* made for the first probe */
    uint64_t limit, whole_end;
    bool lacks_sync;
};

static bool take_packets(void *context, const struct td_batch *batch)
{
    struct prober *prober = context;
    for (const struct td_item *item = batch->items; item < batch->items + batch->count; item++) {
        if (item->kind->level == TD_LEVEL_PACKET && item->offset + item->size <= prober->limit)
            prober->whole_end = max_u64(prober->whole_end, item->offset + item->size);
        prober->lacks_sync |=
            item->kind == &error_kind && item->values[TD_ERROR_CAUSE].number == TD_CAUSE_NO_SYNC;
    }
    return true;
}

static bool start_job(struct prober *prober)
{
    const struct recording *portion = prober->view->recording;
    struct td_selection asked = {.size = sizeof asked, .levels = TD_LEVEL_PACKET};
    if (selection_init(&prober->selection, portion, &asked, NULL) == TD_OK &&
        planner_init(&prober->planner, &(struct view){.recording = portion, .selection = &prober->selection}))
        prober->job = job_create(&prober->planner.view, take_packets, prober);
    return recording_allocated(&prober->live->backlog, prober->job) && prober->job;
}

/* Returns the end of the last packet in the last run that ends at or before `limit`; `start` if none does. */
static uint64_t probe(struct prober *prober, const struct stream *stream, uint64_t start, uint64_t limit)
{
    prober->limit = limit;
    prober->whole_end = start;
    prober->lacks_sync = false;
    if (start == stream->info.bytes || prober->live->backlog.failure.status ||
        (!prober->job && !start_job(prober)))
        return start;
    job_decode_piece(prober->job, &(struct piece){stream, ARRAY_LAST(stream->runs), start, start,
                                                  stream->info.bytes, false});
    job_flush(prober->job);
    const struct td_error *failure = &prober->job->core->failure;
    if (failure->status)
        recording_fail(&prober->live->backlog, failure->status, "%s", failure->message);
    return min_u64(prober->whole_end, stream->info.bytes);
}

/* A cut in the last run, at or before `offset`. */
static uint64_t cut_before(struct prober *prober, const struct stream *stream, uint64_t offset)
{
    const struct run *run = ARRAY_LAST(stream->runs);
    uint64_t start = max_u64(plan_of(prober->live, stream)->progress.start, run->begin);
    return cutter_look_back(&prober->cutter, stream, run, start, max_u64(start, offset));
}

static uint64_t find_settled_end(struct prober *prober, const struct stream *stream, bool is_described)
{
    const struct recording *portion = prober->view->recording;
    const struct buffer *last = ARRAY_LAST(stream->buffers);
    const struct run *run = ARRAY_LAST(stream->runs);
    uint32_t levels = prober->view->selection->levels;
    uint64_t bytes = stream->info.bytes;

    /* Bytes with no sync point are an error if they are the whole stream, and else only a gap. */
    if (levels & TD_LEVEL_PACKET && stream->runs.count == 1 && bytes <= MAX_PROBE_FOR_SYNC &&
        !plan_of(prober->live, stream)->progress.done) {
        probe(prober, stream, 0, bytes);
        if (prober->lacks_sync)
            return 0;
    }
    /* Such a stream is shown only as far as it is described, and each record ends a run. */
    if (driver_of(portion, stream)->restarts_each_record || (is_described && run->ends_in_loss))
        return bytes;

    uint64_t doubtful = is_described ? 0 : stream->awaited ? FALSE_END_MARGIN : trailing_zeros(portion, last);
    uint64_t end = bytes - doubtful;
    if (doubtful && levels & TD_LEVEL_RAW)
        end -= (end - last->offset) % RAW_LINE;
    if (!(levels & TD_LEVEL_PACKET))
        return end;
    /* A packet is shown with the padding that follows it, which can take it past the stream's end. */
    return min_u64(end, probe(prober, stream, cut_before(prober, stream, end),
                              doubtful ? bytes - doubtful : UINT64_MAX));
}

/* Only the next record or the buffer's end can confirm where the newest record ends, so until then its bytes
 * do not count. */
static uint64_t find_described_end(const struct stream *stream)
{
    uint64_t end = 0;
    ARRAY_EACH (record, stream->aux_records)
        if (record != ARRAY_LAST(stream->aux_records) || record->stream_end == stream->info.bytes)
            end = max_u64(end, record->stream_end);
    return end;
}

static void settle(struct prober *prober, const struct stream *stream)
{
    struct live_stream *state = state_of(prober->live, stream);
    uint64_t described_end = find_described_end(stream);
    if (state->settled_for == stream->info.bytes && state->described_end == described_end)
        return;
    state->settled_for = stream->info.bytes;
    state->described_end = described_end;
    state->settled_end =
        find_settled_end(prober, stream, described_end == stream->info.bytes && !stream->awaited);
}

void settle_streams(struct live *live, const struct view *view)
{
    struct prober prober = {.live = live, .view = view};
    cutter_init(&prober.cutter, view);
    ARRAY_EACH (stream, view->recording->streams)
        if (state_of(live, stream)->is_selected && stream->runs.count &&
            !stream_has_snapshots(view->recording, stream))
            settle(&prober, stream);
    if (prober.cutter.reader.failed)
        recording_fail(&live->backlog, TD_IO_FAILED, READ_FAILED);
    stream_reader_free(&prober.cutter.reader);
    job_destroy(prober.job);
    planner_free(&prober.planner);
    selection_free(&prober.selection);
}
