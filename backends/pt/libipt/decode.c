/* Decodes a piece, segment by segment. Every item of a segment has its offset inside it, and none depends on
 * the segment before, but for a count of cycles. So any PSB will do as a cut. */
#include "backends/pt/libipt/decode.h"

#include "backends/pt/libipt/follower.h"
#include "backends/pt/sync.h"

#include <stdio.h>

enum { WINDOW_SIZE = 128 * 1024, USUAL_SEGMENT_SIZE = 4096 };

struct pt_decoder {
    struct library library;
    struct stream_reader far_reader; /* looks far ahead without disturbing the bytes that items point to */
    struct listing listing;
    struct execution *execution; /* this and what follows only for levels that need times or threads */
    struct code code;
    struct follower follower;
};

/* The part of a run that is in memory. */
struct window {
    const uint8_t *bytes;
    uint64_t begin, end;
};

void pt_free_decoder(void *state)
{
    struct pt_decoder *decoder = state;
    stream_reader_free(&decoder->far_reader);
    packet_reader_close(&decoder->listing.reader);
    decisions_free(&decoder->follower.decisions);
    decisions_free(&decoder->follower.trial_decisions);
    walk_free(&decoder->follower.walk);
    code_free(&decoder->code);
    execution_free(decoder->execution);
    free(decoder);
}

void pt_finish(struct job *job)
{
    struct pt_decoder *decoder = job->backend_decoder;
    if (decoder->execution)
        execution_finish(decoder->execution);
}

static bool start_follower(struct pt_decoder *decoder, struct job *job)
{
    struct follower *follower = &decoder->follower;
    decoder->execution = execution_create(job);
    if (!decoder->execution)
        return false;
    decoder->execution->tracker = &follower->tracker;
    follower->job = job;
    follower->library = &decoder->library;
    follower->listing = &decoder->listing;
    follower->far_reader = &decoder->far_reader;
    follower->walk.execution = decoder->execution;
    follower->walk.tracker = &follower->tracker;
    follower->walk.route = (struct route){.code = &decoder->code, .setup = decoder->library.setup};
    decisions_init(&follower->decisions, &decoder->library);
    decisions_init(&follower->trial_decisions, &decoder->library);
    return code_init(&decoder->code, decoder->execution);
}

/* NULL when memory runs out. */
static struct pt_decoder *decoder_of(struct job *job)
{
    if (job->backend_decoder)
        return job->backend_decoder;
    struct pt_decoder *decoder = job->backend_decoder = calloc(1, sizeof *decoder);
    if (!decoder)
        return NULL;
    decoder->library =
        library_for(job->recording->backend_state, !selection_allows(job->selection, TD_FAST_PACKETS));
    decoder->far_reader.inputs = job->recording->inputs.items;
    decoder->listing = (struct listing){.job = job, .reader.library = &decoder->library};
    bool follows = job->places && (job->levels & PLACED_LEVELS || job->selection->attributes_packets);
    return !follows || start_follower(decoder, job) ? decoder : NULL;
}

static bool load_window(struct window *window, struct job *job, const struct run *run, uint64_t begin,
                        uint64_t size)
{
    size = min_u64(size, run->end - begin);
    *window = (struct window){job_read(job, begin, size), begin, begin + size};
    return window->bytes;
}

/* 0 unless the window holds the segment at `begin` and the header of the next. */
static uint64_t find_end_in_window(const struct window *window, const struct run *run, uint64_t begin)
{
    uint64_t from = begin + PSB_SIZE;
    uint64_t limit = window->end == run->end ? run->end : window->end - min_u64(window->end, MAX_HEADER_SIZE);
    if (from > limit)
        return 0;
    uint64_t end =
        from + pt_search_psb(window->bytes + (from - window->begin), limit - from, window->end - from);
    return end < limit || limit == run->end ? end : 0;
}

/* Returns the segment's end, or 0 if reading failed. Unless it is too long to follow, the window holds it. */
static uint64_t find_end(struct pt_decoder *decoder, struct window *window, const struct piece *piece,
                         uint64_t begin)
{
    struct job *job = decoder->listing.job;
    const struct run *run = piece->run;
    uint64_t end = find_end_in_window(window, run, begin);
    if (end)
        return end;
    if (!load_window(window, job, run, begin, min_u64(piece->end - begin + USUAL_SEGMENT_SIZE, WINDOW_SIZE)))
        return 0;
    if ((end = find_end_in_window(window, run, begin)))
        return end;
    end = pt_find_psb(&decoder->far_reader, piece->stream, run, window->end - MAX_HEADER_SIZE, run->end);
    if (!decoder->execution || end - begin > MAX_SEGMENT_SIZE)
        *window = (struct window){0}; /* the listing reads for itself */
    else if (!load_window(window, job, run, begin, end - begin + MAX_HEADER_SIZE))
        return 0;
    return decoder->far_reader.failed ? 0 : end;
}

static void list_oversized(struct pt_decoder *decoder, uint64_t begin)
{
    tracker_begin(&decoder->follower.tracker, begin, NO_TICKS);
    tracker_publish(&decoder->follower.tracker);
    emit_error(decoder->listing.job, begin, TD_CAUSE_DAMAGED,
               "more than 128 MiB of trace has no sync point, so only its packets are decoded", NULL);
    listing_advance(&decoder->listing, decoder->listing.piece->end);
}

/* While nothing is traced, a CPU without timestamps writes one segment over and over. Returns the end of the
 * last copy of the one from `begin` to `end` that the window shows to be whole. */
static uint64_t skip_copies(const struct window *window, uint64_t begin, uint64_t end)
{
    /* The next PSB, and the two bytes that show where it ends, must be the same too. */
    const uint8_t *first = window->bytes + (begin - window->begin);
    size_t size = end - begin, compared = size + PSB_SIZE + 2;
    while (end + compared <= window->end && !memcmp(first, window->bytes + (end - window->begin), compared))
        end += size;
    return end;
}

/* `header` is read afresh unless it is usual. `size_after` is what is left of the run. False if the segment
 * has nothing to show. */
static bool take_segment(struct pt_decoder *decoder, struct segment *segment, uint64_t size_after,
                         struct segment_header *header, struct segment_header *next)
{
    if (!header->is_usual || header->size + PSBEND_SIZE > segment->size)
        segment_read_header(header, &decoder->library, segment->bytes, segment->size);
    /* Without timestamps, one header is often just like the last. */
    size_t header_size = header->size + PSBEND_SIZE;
    if (header->is_usual && header_size <= min_u64(size_after, MAX_HEADER_SIZE) &&
        !memcmp(segment->bytes, segment->bytes + segment->size, header_size))
        *next = *header;
    else if (size_after)
        segment_read_header(next, &decoder->library, segment->bytes + segment->size,
                            min_u64(size_after, MAX_HEADER_SIZE));
    segment->header = header;
    segment->next = size_after ? next : NULL;
    bool shows = decoder->listing.job->levels & (TD_LEVEL_PACKET | TD_LEVEL_EVENT | TD_LEVEL_PERF_RECORD) ||
                 !segment_is_idle(segment);
    if (shows)
        follow_segment(&decoder->follower, segment);
    else
        tracker_limit_cycles(&decoder->follower.tracker, 0);
    return shows;
}

static void decode_segments(struct pt_decoder *decoder, struct job *job, const struct piece *piece)
{
    const struct run *run = piece->run;
    uint64_t begin = pt_find_psb(&decoder->far_reader, piece->stream, run, piece->start, run->end);
    if (begin > piece->start && !decoder->far_reader.failed)
        emit_unsynced(job, piece->start, begin - piece->start);
    struct window window = {0};
    /* A header is read while the segment before it is decoded, and is then kept for its own. */
    struct segment_header headers[2] = {0};
    uint64_t end;
    for (size_t turn = 0;
         begin < piece->end && !job->stopped && (end = find_end(decoder, &window, piece, begin));
         begin = end, turn ^= 1) {
        listing_begin(&decoder->listing, begin, end);
        if (!decoder->execution) {
            listing_advance(&decoder->listing, piece->end);
        } else if (!window.bytes) {
            list_oversized(decoder, begin);
            headers[!turn].is_usual = false;
        } else {
            struct segment segment = {begin, window.bytes + (begin - window.begin), end - begin, NULL, NULL};
            if (take_segment(decoder, &segment, run->end - end, &headers[turn], &headers[!turn]))
                continue;
            uint64_t last_end = skip_copies(&window, begin, end);
            headers[!turn].is_usual &= last_end == end;
            end = last_end;
        }
    }
}

void pt_decode_piece(struct job *job, const struct piece *piece)
{
    struct pt_decoder *decoder = decoder_of(job);
    if (decoder && decoder->execution) {
        const struct pt_setup *setup = decoder->library.setup;
        tracker_init(&decoder->follower.tracker, job,
                     &(struct trace_source){.stream = piece->stream,
                                            .context = piece->stream->info.context,
                                            .clock = job->recording->trace.timed ? &setup->clock : NULL,
                                            .finds_switches = true,
                                            .traces_all_code = !setup->filter_count,
                                            .find_next_ticks = follower_next_ticks,
                                            .decoder = &decoder->follower});
        decoder->follower.host_times = host_times_of(&decoder->follower.tracker);
        execution_begin_piece(decoder->execution, piece);
    }
    if (decoder) {
        decoder->listing.piece = piece;
        decode_segments(decoder, job, piece);
    }
    if (!decoder || decoder->library.is_exhausted)
        job_fail(job, TD_NO_MEMORY, OUT_OF_MEMORY);
    else if (decoder->far_reader.failed)
        job_fail(job, TD_IO_FAILED, READ_FAILED);
}

void pt_describe_library(char *text, size_t size)
{
    struct pt_version version = pt_library_version();
    snprintf(text, size, "%u.%u.%u", version.major, version.minor, version.patch);
}
