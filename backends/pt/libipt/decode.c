/* Decodes a piece, segment by segment. Every item of a segment has its offset inside it, and none depends on
 * the segment before, so any PSB will do as a cut. */
#include "backends/pt/libipt/decode.h"

#include "backends/pt/libipt/follower.h"
#include "backends/pt/sync.h"

enum { READ_AHEAD = 128 * 1024, USUAL_HEADER_SIZE = 128, MAX_HEADER_SIZE = 1024 };

struct worker {
    struct pt_config config;
    struct stream_reader scout; /* looks ahead without disturbing the bytes that items point to */
    struct segment segment;
    struct code code;
    struct flow *flow;
    struct tenants tenants;
};

void pt_free_worker(void *state)
{
    struct worker *worker = state;
    if (!worker)
        return;
    stream_reader_free(&worker->scout);
    segment_free(&worker->segment);
    flow_free(worker->flow);
    code_free(&worker->code);
    free(worker);
}

static struct worker *worker_of(struct job *job)
{
    struct worker *worker = job->backend_worker;
    if (worker)
        return worker;
    worker = calloc(1, sizeof *worker);
    if (!worker || !code_init(&worker->code)) {
        pt_free_worker(worker);
        return NULL;
    }
    worker->config = library_config(job->recording->backend_state);
    worker->segment.drops_outcomes = !(job->levels & FLOW_LEVELS);
    worker->scout.inputs = job->recording->inputs.items;
    return job->backend_worker = worker;
}

/* Segments are short, so both readers take in many at once. */
static void read_ahead(struct worker *worker, struct job *job, const struct piece *piece, uint64_t offset)
{
    uint64_t left = piece->run->end - offset, margin = min_u64(READ_AHEAD / 8, piece->end - piece->begin);
    if (stream_reader_holds(&worker->scout, piece->stream, offset, min_u64(left, margin)))
        return;
    size_t size = min_u64(left, min_u64(piece->end - offset + margin, READ_AHEAD));
    stream_read(&worker->scout, piece->stream, offset, size);
    job_read(job, offset, size);
}

static void report_oversized(struct listing *listing)
{
    emit_error(listing->job, listing->next, TD_CAUSE_DAMAGED,
               "more than 128 MiB of trace has no sync point, so only its packets are decoded", NULL);
    listing_advance(listing, listing->piece->end);
}

/* A header is usually short, and reading far ahead may reach into many small buffers. */
static bool read_next_header(struct worker *worker, const struct piece *piece, uint64_t offset,
                             struct segment_header *header)
{
    for (size_t wanted = USUAL_HEADER_SIZE;; wanted = MAX_HEADER_SIZE) {
        size_t size = min_u64(piece->run->end - offset, wanted);
        const uint8_t *bytes = stream_read(&worker->scout, piece->stream, offset, size);
        if (!segment_read_header(header, &worker->config, bytes, bytes ? size : 0))
            return false;
        if (wanted == MAX_HEADER_SIZE || (header->size && header->size + MAX_PACKET_SIZE < size))
            return true;
    }
}

/* False when memory runs out. */
static bool decode_segment(struct worker *worker, struct follower *follower)
{
    struct listing *listing = follower->listing;
    const struct piece *piece = listing->piece;
    uint64_t begin = listing->next, end = listing->end;
    if (end - begin > MAX_SEGMENT_SIZE) {
        timeline_begin_segment(&follower->timeline, begin, NO_TSC, NO_TSC);
        report_oversized(listing);
        return true;
    }
    const uint8_t *bytes = job_read(follower->job, begin, end - begin);
    struct segment_header next;
    bool has_next = end < piece->run->end;
    if (!bytes)
        return true;
    if ((has_next && !read_next_header(worker, piece, end, &next)) ||
        !segment_prepare(&worker->segment, &worker->config, begin, bytes, end - begin))
        return false;
    code_trim(&worker->code);
    follow_segment(follower, has_next ? &next : NULL);
    return true;
}

static bool decode_segments(struct worker *worker, struct listing *listing, struct follower *follower)
{
    struct job *job = listing->job;
    const struct piece *piece = listing->piece;
    const struct run *run = piece->run;
    uint64_t begin = pt_find_psb(&worker->scout, piece->stream, run, piece->start, run->end);
    if (begin > piece->start && !worker->scout.failed)
        emit_unsynced(job, piece->start, begin - piece->start);
    while (begin < piece->end && !job->stopped) {
        read_ahead(worker, job, piece, begin);
        uint64_t end = pt_find_psb(&worker->scout, piece->stream, run, begin + PSB_SIZE, run->end);
        if (worker->scout.failed)
            break;
        listing_begin(listing, begin, end);
        if (!follower)
            listing_advance(listing, piece->end);
        else if (!decode_segment(worker, follower))
            return false;
        begin = end;
    }
    return true;
}

static bool follow_segments(struct worker *worker, struct listing *listing)
{
    struct job *job = listing->job;
    const struct pt_setup *setup = job->recording->backend_state;
    if (!worker->flow)
        worker->flow = flow_create(job, code_measure, &worker->code);
    struct flow *flow = worker->flow;
    if (!flow)
        return false;
    struct follower follower = {
        .job = job,
        .config = &worker->config,
        .segment = &worker->segment,
        .listing = listing,
        .timeline = {.job = job,
                     .flow = flow,
                     .tenants = &worker->tenants,
                     .setup = setup,
                     .stream = listing->piece->stream},
        .walk =
            {.job = job, .flow = flow, .timeline = &follower.timeline, .code = &worker->code, .setup = setup},
    };
    bool done = decode_segments(worker, listing, &follower);
    walk_free(&follower.walk);

    return done;
}

void pt_decode_piece(struct job *job, const struct piece *piece)
{
    struct worker *worker = worker_of(job);
    bool done = false;
    if (worker) {
        struct listing listing = {.job = job, .piece = piece, .config = &worker->config};
        bool follows = job->places && (job->levels & PLACED_LEVELS || job->selection->attributes_packets);
        done = follows ? follow_segments(worker, &listing) : decode_segments(worker, &listing, NULL);
        packet_reader_close(&listing.reader);
    }
    if (!done)
        job_fail(job, TD_NO_MEMORY, OUT_OF_MEMORY);
    else if (worker->scout.failed)
        job_fail(job, TD_IO_FAILED, READ_FAILED);
}
