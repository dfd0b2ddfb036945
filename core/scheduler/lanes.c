#include "core/scheduler/lanes.h"
#include "base/os.h"
#include "core/job/job_private.h"
#include "core/scheduler/time_search.h"

enum {
    MOST_TAPE_SIZE = 2 << 20,      /* of all that one piece gives before it pauses */
    MOST_QUEUED_SIZE = 4 << 20,    /* for a lane to be taken along with another */
    BYTES_OF_ALL_PIECES = 1 << 20, /* each stream holds the items of a piece or two */
    SMALLEST_PIECE = 4096,
};

struct lane_decoder {
    struct recorder recorder;
    struct os_fiber *fiber;
    struct request *request;          /* NULL while it is idle */
    const struct stream *last_stream; /* CoreSight goes on quickest where it left off */
    bool is_paused, is_dismissed;
    bool skipped_ids[MAX_LANES];
};

/* One piece, for some of its stream's lanes. */
struct request {
    struct piece piece;
    struct lane *lanes;
    struct lane_decoder *decoder;
    bool is_running;
    struct tape_slot *slots[]; /* of each lane, or NULL */
};

static bool note_allocation(struct lanes *lanes, bool is_allocated)
{
    if (!is_allocated && !lanes->failure.status)
        error_set(&lanes->failure, TD_NO_MEMORY, OUT_OF_MEMORY);
    return is_allocated;
}

static void await_turn(struct lanes *lanes, struct lane *lane)
{
    if (lane->is_waiting || lanes->most_read_ahead == 1)
        return;
    lane->is_waiting = true;
    lane->next_waiting = NULL;
    *(lanes->first_waiting ? &lanes->last_waiting->next_waiting : &lanes->first_waiting) = lane;
    lanes->last_waiting = lane;
}

void lanes_seek(struct lanes *lanes, struct lane *lane, uint64_t begin)
{
    bool is_as_before = lane > lane->siblings && lane[-1].begin == begin && lane[-1].progress.is_fresh;
    lane->progress = is_as_before ? lane[-1].progress : cutter_seek(&lanes->cutter, lane->stream, begin);
    lane->begin = begin;
    await_turn(lanes, lane);
}

bool lanes_init(struct lanes *lanes, const struct view *view, unsigned threads)
{
    const struct recording *recording = view->recording;
    *lanes = (struct lanes){view, .pool = {OS_MUTEX_INIT, .chunks.mutex = OS_MUTEX_INIT},
                            .per_stream = lanes_per_stream(recording), .most_read_ahead = 2 * threads - 1};
    cutter_init(&lanes->cutter, view);
    size_t count = 0;
    ARRAY_EACH (stream, recording->streams)
        count += selection_takes_stream(view->selection, recording, stream);
    uint64_t share = max_u64(BYTES_OF_ALL_PIECES / (count + 1), SMALLEST_PIECE);
    if (view->selection->levels & TD_LEVEL_RECORD) /* on a tape, a record is ten times its size */
        share = min_u64(share, max_u64(share / 4, 4 * SMALLEST_PIECE));
    if (!view->selection->asked.piece_size)
        lanes->cutter.piece_size = min_u64(lanes->cutter.piece_size, share);
    if (!ARRAY_RESERVE(lanes->list, count * lanes->per_stream))
        return false;
    ARRAY_EACH (stream, recording->streams) {
        if (!selection_takes_stream(view->selection, recording, stream))
            continue;
        struct lane lane = {stream, lanes->list.items + lanes->list.count,
                            .first = view->selection->bytes.first,
                            .end = selection_stream_end(view->selection, stream), .read_ahead = 1};
        narrow_to_times(&lanes->cutter, stream, &lane.first, &lane.end);
        for (size_t i = 0; i < lanes->per_stream; i++)
            lanes->list.items[lanes->list.count++] = lane;
    }
    return true;
}

static bool take_batch(void *context, const struct td_batch *batch)
{
    struct lane_decoder *decoder = context;
    struct recorder *recorder = &decoder->recorder;
    if (!recorder_take(recorder, batch))
        job_fail(recorder->job, TD_NO_MEMORY, OUT_OF_MEMORY);
    if (recorder->size >= MOST_TAPE_SIZE && !recorder->job->stopped) {
        decoder->is_paused = true;
        os_fiber_pause(decoder->fiber);
        decoder->is_paused = false;
    }
    return !decoder->is_dismissed;
}

static void keep_graph(void *context, struct arena *arena)
{
    struct recorder *recorder = &((struct lane_decoder *)context)->recorder;
    if (!recorder_keep_graph(recorder, arena))
        job_fail(recorder->job, TD_NO_MEMORY, OUT_OF_MEMORY);
}

static void decode_requests(void *argument)
{
    struct lane_decoder *decoder = argument;
    while (!decoder->is_dismissed) {
        job_decode_piece(decoder->recorder.job, decoder->recorder.piece);
        job_flush(decoder->recorder.job);
        if (!decoder->is_dismissed)
            os_fiber_pause(decoder->fiber);
    }
}

static void dismiss(struct lane_decoder *decoder)
{
    /* A paused decoder is let run to its end, so that it frees what it holds. */
    decoder->is_dismissed = true;
    while (decoder->fiber && os_fiber_resume(decoder->fiber))
        continue;
    os_fiber_free(decoder->fiber);
    recorder_free(&decoder->recorder);
    job_destroy(decoder->recorder.job);
    free(decoder->request);
    free(decoder);
}

void lanes_free(struct lanes *lanes)
{
    ARRAY_EACH (lane, lanes->list)
        for (struct tape_slot *slot; (slot = lane->oldest); free(slot)) {
            lane->oldest = slot->next;
            tape_release(slot->tape);
        }
    ARRAY_EACH (decoder, lanes->decoders)
        dismiss(*decoder);
    tape_pool_free(&lanes->pool);
    free(lanes->decoders.items);
    free(lanes->list.items);
    stream_reader_free(&lanes->cutter.reader);
}

static struct lane_decoder *add_decoder(struct lanes *lanes)
{
    struct lane_decoder *decoder = calloc(1, sizeof *decoder);
    if (!decoder)
        return NULL;
    struct job *job = decoder->recorder.job = job_create(lanes->view, take_batch, decoder);
    decoder->fiber = os_fiber_create(decode_requests, decoder);
    if (!job || !decoder->fiber || !ARRAY_PUSH(lanes->decoders, decoder)) {
        dismiss(decoder);
        return NULL;
    }
    decoder->recorder.pool = &lanes->pool;
    job->core->keep_graph = keep_graph;
    job->skipped_ids = lanes->per_stream > 1 ? decoder->skipped_ids : NULL;
    /* A worker gets the items of every decoder, so their identities must differ. They also start apart in
     * their low bits, which caches index by. */
    job->first_identity = lanes->decoders.count * (BIT(44) + 50021);
    return decoder;
}

static struct lane_decoder *idle_decoder(struct lanes *lanes, const struct stream *stream)
{
    struct lane_decoder *idle = NULL;
    ARRAY_EACH (decoder, lanes->decoders)
        if (!(*decoder)->request && (!idle || (*decoder)->last_stream == stream))
            idle = *decoder;
    return idle ? idle : add_decoder(lanes);
}

/* `after` is NULL for the queue's end. */
static bool add_slot(struct lane *lane, struct request *request, struct tape_slot *after)
{
    struct tape_slot *slot = request->slots[lane - request->lanes] = malloc(sizeof *slot);
    if (!slot)
        return false;
    after = after ? after : lane->newest;
    *slot = (struct tape_slot){after ? after->next : NULL, request, NULL, request->piece.begin};
    *(after ? &after->next : &lane->oldest) = slot;
    if (after == lane->newest)
        lane->newest = slot;
    lane->slot_count++;
    return true;
}

static void remove_slot(struct lane *lane, struct tape_slot *slot)
{
    struct tape_slot *before = NULL;
    for (struct tape_slot *other = lane->oldest; other != slot; other = other->next)
        before = other;
    *(before ? &before->next : &lane->oldest) = slot->next;
    if (slot == lane->newest)
        lane->newest = before;
    lane->slot_count--;
    free(slot);
}

/* Whether a lane is decoded in the same pass as its stream's lane `leader`. */
static bool comes_along(const struct lane *lane, const struct lane *leader)
{
    return lane == leader ||
           (lane->progress.done == leader->progress.done && !lane->is_parked &&
            lane->progress.is_fresh == leader->progress.is_fresh && lane->queued_size < MOST_QUEUED_SIZE);
}

static struct request *request_next_piece(struct lanes *lanes, struct lane *leader)
{
    struct request *request = calloc(1, sizeof *request + lanes->per_stream * sizeof(struct tape_slot *));
    struct lane_decoder *decoder = request ? idle_decoder(lanes, leader->stream) : NULL;
    if (!note_allocation(lanes, decoder)) {
        free(request);
        return NULL;
    }
    struct stream_progress progress = leader->progress;
    *request = (struct request){cutter_next(&lanes->cutter, leader->stream, &progress, leader->end),
                                leader->siblings, decoder, true};
    if (lanes->cutter.reader.failed)
        error_set(&lanes->failure, TD_IO_FAILED, READ_FAILED);
    decoder->request = request;
    decoder->last_stream = leader->stream;
    decoder->recorder.piece = &request->piece;
    /* The shared lane needs every source decoded, so it does not come along when only lanes that have had
     * nothing to show are running ahead. */
    bool has_activity = leader->progress.is_fresh;
    for (size_t i = 0; i < lanes->per_stream; i++) {
        struct lane *lane = &request->lanes[i];
        bool is_wanted = comes_along(lane, leader) && (i != SHARED_LANE || lane == leader || has_activity);
        has_activity |= is_wanted && lane->has_had_tape;
        decoder->skipped_ids[i] = !is_wanted;
        decoder->recorder.heads[i].is_wanted =
            is_wanted && note_allocation(lanes, add_slot(lane, request, NULL));
    }
    for (size_t i = 0; i < lanes->per_stream; i++)
        if (request->slots[i])
            request->lanes[i].progress = progress;
    lanes->decoded_bytes +=
        request->slots[lanes->per_stream - 1] ? request->piece.end - request->piece.begin : 0;
    return request;
}

/* The first request that a lane waits for, if it has paused. */
static struct request *resume_request(const struct lane *lane, size_t most_slots)
{
    struct tape_slot *slot = lane->oldest;
    for (; slot && !slot->request && most_slots; most_slots--)
        slot = slot->next;
    if (!slot || !most_slots || slot->request->is_running)
        return NULL;
    slot->request->is_running = true;
    return slot->request;
}

static bool awaits_tape(const struct lane *lane)
{
    const struct tape_slot *slot = lane->oldest;
    while (slot && !slot->request)
        slot = slot->next;
    return slot;
}

struct request *lanes_choose_request(struct lanes *lanes, struct lane *needed)
{
    struct request *request = needed && !lanes->failure.status ? resume_request(needed, SIZE_MAX) : NULL;
    if (request || lanes->failure.status)
        return request;
    if (needed && !awaits_tape(needed) && needed->progress.done < needed->end)
        return request_next_piece(lanes, needed);
    if (needed) {
        needed->read_ahead = min_u64(needed->read_ahead + 1, lanes->most_read_ahead);
        await_turn(lanes, needed);
    }
    for (struct lane *lane; !request && !lanes->failure.status && (lane = lanes->first_waiting);) {
        lanes->first_waiting = lane->next_waiting;
        lane->is_waiting = false;
        request = resume_request(lane, lane->read_ahead);
        if (!request && lane->slot_count < lane->read_ahead && lane->progress.done < lane->end &&
            !lane->is_parked)
            request = request_next_piece(lanes, lane);
        if (request)
            await_turn(lanes, lane);
    }
    return request;
}

void lanes_decode(struct request *request)
{
    os_fiber_resume(request->decoder->fiber);
}

void lanes_deliver(struct lanes *lanes, struct request *request)
{
    struct lane_decoder *decoder = request->decoder;
    if (decoder->recorder.job->stopped && !lanes->failure.status)
        lanes->failure = decoder->recorder.job->core->failure;
    for (size_t i = 0; i < lanes->per_stream; i++) {
        struct lane *lane = &request->lanes[i];
        struct tape_slot *slot = request->slots[i];
        struct tape *tape = recorder_cut(&decoder->recorder, i);
        if (!slot || (!tape && decoder->is_paused))
            continue;
        if (!tape) {
            remove_slot(lane, slot);
            continue;
        }
        slot->request = NULL;
        slot->tape = tape;
        lane->queued_size += tape_size(tape);
        lane->has_had_tape = true;
        if (decoder->is_paused)
            decoder->recorder.heads[i].is_wanted = note_allocation(lanes, add_slot(lane, request, slot));
    }
    request->is_running = false;
    if (decoder->is_paused)
        return;
    decoder->request = NULL;
    free(request);
}

struct tape *lanes_take_tape(struct lanes *lanes, struct lane *lane)
{
    struct tape *tape = lane->oldest ? lane->oldest->tape : NULL;
    if (!tape)
        return NULL;
    lane->queued_size -= tape_size(tape);
    remove_slot(lane, lane->oldest);
    await_turn(lanes, lane);
    return tape;
}
