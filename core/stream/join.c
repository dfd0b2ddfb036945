#include "core/stream/join.h"

#include "core/model/backend.h"
#include "core/stream/overlap.h"

enum { MAX_PADDING = 7 };

struct joiner {
    struct recording *recording;
    struct stream *stream;
    ARRAY(struct run) ends; /* where runs must end, in no order and perhaps repeated */
    uint64_t last_time;
    size_t buffer_index; /* how far the walk over the chunks has got */
};

static void end_run(struct joiner *joiner, struct run run)
{
    recording_allocated(joiner->recording, ARRAY_PUSH(joiner->ends, run));
}

static void add_mark(struct joiner *joiner, struct mark mark)
{
    recording_allocated(joiner->recording, ARRAY_PUSH(joiner->stream->marks, mark));
}

static void bound_time(struct joiner *joiner, uint64_t end, uint64_t time)
{
    const struct time_bounds *last = ARRAY_LAST(joiner->stream->time_bounds);
    if (time == NO_TIME)
        return;
    if (end > (last ? last->end : 0))
        recording_allocated(
            joiner->recording,
            ARRAY_PUSH(joiner->stream->time_bounds, (struct time_bounds){end, joiner->last_time, time}));
    joiner->last_time = time;
}

static uint64_t aux_end(const struct buffer *buffer)
{
    return buffer->aux_offset + buffer->size;
}

static uint64_t stream_end(const struct buffer *buffer)
{
    return buffer->offset + buffer->size;
}

static void set_aside_padding(struct buffer *buffer, uint64_t size)
{
    buffer->padding = (uint8_t)size;
    buffer->size -= size;
}

static uint64_t trailing_zeros(const struct recording *recording, const struct buffer *buffer)
{
    uint8_t tail[MAX_PADDING];
    size_t size = min_u64(sizeof tail, buffer->size - 1), zeros = 0;
    if (input_read(&recording->inputs.items[buffer->input], buffer->position + buffer->size - size, tail,
                   size))
        while (zeros < size && tail[size - 1 - zeros] == 0)
            zeros++;
    return zeros;
}

/* The buffer that holds the byte before `aux_position`, or failing that the next one. */
static struct buffer *buffer_before(struct joiner *joiner, uint64_t aux_position)
{
    struct buffer *buffers = joiner->stream->buffers.items;
    size_t *index = &joiner->buffer_index;
    while (*index + 1 < joiner->stream->buffers.count && aux_position > aux_end(&buffers[*index]) &&
           aux_position > buffers[*index + 1].aux_offset &&
           buffers[*index + 1].aux_offset > buffers[*index].aux_offset)
        ++*index;
    return &buffers[*index];
}

/* When the ring's offsets start again, as they do if an event is reopened, so do the buffers'. */
static void follow_restart(struct joiner *joiner, const struct chunk *chunk)
{
    const struct stream *stream = joiner->stream;
    size_t next = joiner->buffer_index + 1;
    if (chunk != stream->chunks.items && chunk->size && chunk->aux_offset <= chunk[-1].aux_offset &&
        chunk[-1].size && next < stream->buffers.count &&
        stream->buffers.items[next].aux_offset <= chunk->aux_offset)
        joiner->buffer_index = next;
}

/* The next buffer's offset tells the padding. Where none follows on, the last AUX record does. */
static void remove_padding(struct joiner *joiner)
{
    struct stream *stream = joiner->stream;
    for (size_t i = 0; i + 1 < stream->buffers.count; i++) {
        struct buffer *buffer = &stream->buffers.items[i];
        uint64_t excess = aux_end(buffer) - buffer[1].aux_offset;
        if (excess <= MAX_PADDING && excess < buffer->size)
            set_aside_padding(buffer, excess);
    }
    joiner->buffer_index = 0;
    ARRAY_EACH (chunk, stream->chunks) {
        follow_restart(joiner, chunk);
        uint64_t end = chunk->aux_offset + chunk->size;
        struct buffer *buffer = buffer_before(joiner, end);
        bool is_last = joiner->buffer_index + 1 == stream->buffers.count;
        if (buffer->padding || (!is_last && buffer[1].aux_offset == aux_end(buffer)))
            continue;
        uint64_t excess = aux_end(buffer) - end;
        if (excess && excess <= MAX_PADDING && excess <= trailing_zeros(joiner->recording, buffer))
            set_aside_padding(buffer, excess);
        /* The buffer that would tell was lost, and zeros that may be padding must not complete a packet. */
        else if (is_last && joiner->recording->unfinished && !buffer->cut_short && end > aux_end(buffer) &&
                 chunk->aux_offset < aux_end(buffer))
            set_aside_padding(buffer, trailing_zeros(joiner->recording, buffer));
    }
}

static void lay_out_continuous(struct joiner *joiner)
{
    remove_padding(joiner);
    struct stream *stream = joiner->stream;
    for (size_t i = 1; i < stream->buffers.count; i++) {
        struct buffer *buffer = &stream->buffers.items[i];
        buffer->offset = stream_end(buffer - 1);
        /* Tools that make up recordings may leave every offset at 0. */
        bool unnumbered =
            !buffer->aux_offset && !buffer[-1].aux_offset && !joiner->recording->backend->run_per_aux_record;
        if ((unnumbered || buffer->aux_offset == aux_end(buffer - 1)) && !buffer[-1].cut_short)
            continue;
        bool lost = buffer->aux_offset > aux_end(buffer - 1);
        end_run(joiner, (struct run){.end = buffer->offset,
                                     .time = NO_TIME,
                                     .ends_in_loss = lost || buffer[-1].cut_short});
        if (lost)
            add_mark(joiner, (struct mark){buffer->offset, NO_TIME, buffer->aux_offset - aux_end(buffer - 1),
                                           TD_GAP_MISSING});
    }
}

static void lay_out_snapshots(struct joiner *joiner)
{
    struct stream *stream = joiner->stream;
    struct buffer earlier = stream->buffers.items[0];
    for (size_t i = 1; i < stream->buffers.count; i++) {
        struct buffer *buffer = &stream->buffers.items[i], *before = buffer - 1;
        struct overlap overlap = find_overlap(joiner->recording, &earlier, buffer);
        earlier = *buffer;
        uint64_t time = stream->in_samples ? before->reference : NO_TIME;
        if (overlap.repeated && overlap.padding < before->size)
            set_aside_padding(before, overlap.padding);
        buffer->skipped = (uint32_t)overlap.repeated;
        buffer->position += overlap.repeated;
        buffer->aux_offset += overlap.repeated;
        buffer->size -= overlap.repeated;
        buffer->offset = stream_end(before);
        if (overlap.repeated)
            continue;
        end_run(joiner, (struct run){.end = buffer->offset, .time = time, .ends_in_loss = true});
        add_mark(joiner, (struct mark){buffer->offset, time, 0, TD_GAP_OVERWRITTEN});
    }
}

static uint64_t stream_offset_of(struct joiner *joiner, uint64_t aux_position)
{
    const struct buffer *buffer = buffer_before(joiner, aux_position);
    return buffer->offset +
           min_u64(max_u64(aux_position, buffer->aux_offset) - buffer->aux_offset, buffer->size);
}

static void apply_chunk(struct joiner *joiner, const struct chunk *chunk)
{
    static const struct {
        uint32_t flag;
        enum td_gap cause;
    } losses[] = {
        {AUX_TRUNCATED, TD_GAP_TRUNCATION}, {AUX_PARTIAL, TD_GAP_PARTIAL}, {AUX_COLLISION, TD_GAP_COLLISION}};

    follow_restart(joiner, chunk);
    uint64_t begin = stream_offset_of(joiner, chunk->aux_offset);
    uint64_t end = stream_offset_of(joiner, chunk->aux_offset + chunk->size);
    bool restarts = joiner->recording->backend->run_per_aux_record;
    bool lost = chunk->flags & (AUX_TRUNCATED | AUX_PARTIAL);
    if (chunk->size)
        bound_time(joiner, end, chunk->time);
    if (restarts)
        end_run(joiner, (struct run){.end = begin, .time = NO_TIME});
    if (restarts || lost || end == joiner->stream->info.bytes)
        end_run(joiner, begin < end ? (struct run){0, end, chunk->time, chunk->flags, true, lost}
                                    : (struct run){.end = end, .time = NO_TIME, .ends_in_loss = lost});
    for (size_t i = 0; i < COUNT_OF(losses); i++)
        if (chunk->flags & losses[i].flag)
            add_mark(joiner, (struct mark){end, chunk->time, 0, losses[i].cause});
}

static int compare_ends(const void *a, const void *b)
{
    return compare_u64(((const struct run *)a)->end, ((const struct run *)b)->end);
}

static int compare_marks(const void *left, const void *right)
{
    const struct mark *a = left, *b = right;
    int order = compare_u64(a->offset, b->offset);
    order = order ? order : compare_u64(a->time, b->time);
    return order ? order : compare_u64(a->cause, b->cause);
}

static void make_runs(struct joiner *joiner)
{
    struct stream *stream = joiner->stream;
    ARRAY_SORT(joiner->ends, compare_ends);
    ARRAY_SORT(stream->marks, compare_marks);
    ARRAY_EACH (run, joiner->ends) {
        struct run *last = ARRAY_LAST(stream->runs);
        run->begin = last ? last->end : 0;
        if (run->begin < run->end) {
            recording_allocated(joiner->recording, ARRAY_PUSH(stream->runs, *run));
        } else if (last) {
            bool lost = last->ends_in_loss || run->ends_in_loss;
            run->begin = last->begin;
            if (run->described || (!last->described && run->time != NO_TIME))
                *last = *run;
            last->ends_in_loss = lost;
        }
    }
}

static void join(struct joiner *joiner)
{
    struct stream *stream = joiner->stream;
    const struct recording *recording = joiner->recording;
    bool snapshots = recording->snapshots || stream->in_samples;
    ARRAY_EACH (chunk, stream->chunks)
        if (chunk->flags & AUX_OVERWRITE) {
            chunk->size = min_u64(chunk->size, chunk->aux_offset);
            chunk->aux_offset -= chunk->size;
        }
    if (snapshots)
        lay_out_snapshots(joiner);
    else
        lay_out_continuous(joiner);

    const struct buffer *last = ARRAY_LAST(stream->buffers);
    stream->info.bytes = stream_end(last);
    ARRAY_EACH (buffer, stream->buffers)
        stream->info.cut_short |= buffer->cut_short;
    stream->info.buffer_count = stream->buffers.count;
    if (stream->in_samples)
        ARRAY_EACH (buffer, stream->buffers)
            bound_time(joiner, stream_end(buffer), buffer->reference);
    joiner->buffer_index = 0;
    if (!stream->in_samples && (!snapshots || recording->backend->run_per_aux_record))
        ARRAY_EACH (chunk, stream->chunks)
            apply_chunk(joiner, chunk);

    const struct chunk *final = snapshots || recording->unfinished ? NULL : ARRAY_LAST(stream->chunks);
    uint64_t announced_end = final ? final->aux_offset + final->size : 0;
    bool lost = announced_end > aux_end(last) + last->padding &&
                last->aux_offset + stream->info.announced_bytes >= announced_end;
    if (lost)
        add_mark(joiner, (struct mark){stream->info.bytes, final->time, announced_end - aux_end(last),
                                       TD_GAP_MISSING});
    end_run(joiner,
            (struct run){.end = stream->info.bytes,
                         .time = stream->in_samples ? last->reference : NO_TIME,
                         .ends_in_loss = lost || snapshots || last->cut_short || recording->unfinished});
    make_runs(joiner);
}

void streams_join(struct recording *recording)
{
    ARRAY_EACH (stream, recording->streams) {
        struct joiner joiner = {.recording = recording, .stream = stream};
        if (stream->buffers.count)
            join(&joiner);
        free(joiner.ends.items);
        free(stream->chunks.items);
        memset(&stream->chunks, 0, sizeof stream->chunks);
    }
}
