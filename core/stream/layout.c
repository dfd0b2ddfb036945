#include "core/stream/layout.h"

#include "core/stream/aux_records.h"
#include "core/stream/laps.h"
#include "core/stream/overlap.h"

enum { MIN_RING_SIZE = 4096 };

static void lay_out_full_recording(struct joiner *joiner)
{
    struct stream *stream = joiner->stream;
    for (size_t i = 1; i < stream->buffers.count; i++) {
        struct buffer *buffer = &stream->buffers.items[i], *before = buffer - 1;
        buffer->offset = stream_end(before);
        /* Tools that make up recordings may leave every offset at 0. */
        bool unnumbered = !buffer->aux_offset && !before->aux_offset && !joiner->driver->restarts_each_record;
        if ((unnumbered || buffer->aux_offset == aux_end(before)) && !before->cut_short)
            continue;
        bool lost = buffer->aux_offset > aux_end(before);
        add_border(joiner, (struct border){buffer->offset, .is_at_loss = lost || before->cut_short});
        if (lost)
            add_mark(joiner, (struct mark){buffer->offset, NO_TIME, buffer->aux_offset - aux_end(before),
                                           .cause = TD_GAP_MISSING});
    }
}

/* A snapshot as its record gave it, before any repeat was left out. */
static struct buffer as_recorded(const struct buffer *buffer)
{
    struct buffer recorded = *buffer;
    recorded.aux_offset -= buffer->skipped;
    recorded.size += buffer->skipped;
    return recorded;
}

static struct overlap overlap_by_count(struct seam *seam, const struct buffer *earlier)
{
    uint64_t reach = aux_end(earlier) - seam->later->aux_offset;
    return reach ? overlap_stated(seam, reach) : (struct overlap){.is_proved = true};
}

/* perf adds the ring's size to the head once it believes that the ring has wrapped, so a head that it has
 * moved lies between that size and twice it. 0 if this buffer's cannot be such a head. */
static uint64_t ring_size_by_head(const struct buffer *buffer)
{
    uint64_t size = aux_end(buffer) ? BIT(63 - __builtin_clzll(aux_end(buffer))) : 0;
    return size >= max_u64(MIN_RING_SIZE, buffer->size) ? size : 0;
}

/* How far the later snapshot reaches back before the earlier one's end, if the ring has made no whole lap.
 * perf leaves out the bytes at the ring's end that are too few for a record of fixed size. */
static uint64_t reach_in_ring(const struct joiner *joiner, const struct buffer *earlier,
                              const struct buffer *later, uint64_t ring_size, uint64_t *lap)
{
    uint64_t unit_size = joiner->driver->unit_size;
    *lap = unit_size && unit_size < ring_size ? ring_size - ring_size % unit_size : ring_size;
    uint64_t reach = place_in_ring(earlier->aux_offset, ring_size) + earlier->size + 2 * *lap -
                     place_in_ring(later->aux_offset, ring_size);
    return reach % *lap;
}

/* The offsets fix the one place where the snapshots can overlap, and the bytes tell whether they do. */
static struct overlap overlap_in_ring(struct seam *seam, const struct buffer *earlier, uint64_t largest_size)
{
    const struct joiner *joiner = seam->joiner;
    const struct buffer *later = seam->later;
    uint64_t ring_size = joiner->ring_size ? joiner->ring_size : ring_size_by_head(later);
    uint64_t reach = aux_end(earlier) - later->aux_offset, lap = 0;
    struct overlap overlap = {0};
    if (!joiner->ring_size && reach > MAX_PADDING)
        overlap = overlap_suspected(seam, reach);
    if (ring_size && !overlap.repeated) {
        uint64_t in_ring = reach_in_ring(joiner, earlier, later, ring_size, &lap);
        overlap = overlap_suspected(seam, in_ring > MAX_PADDING ? in_ring : in_ring + lap);
        reach = joiner->ring_size ? in_ring : reach;
    }
    if (!overlap.repeated && !earlier->aux_offset && !later->aux_offset)
        overlap = overlap_sought(seam);

    /* perf copies from where it left off only while it believes that no lap was made. A snapshot of full size
     * from a wrapped ring can start there too, but by chance, and after any number of laps. */
    bool is_by_chance = joiner->ring_size
                            ? aux_end(later) >= ring_size && later->size + MAX_PADDING >= largest_size
                            : later->size == ring_size;
    if (!overlap.repeated && reach <= MAX_PADDING && !is_by_chance &&
        (!reach || reach <= trailing_zeros(joiner->recording, seam->last_filled)))
        overlap = (struct overlap){.padding = reach, .is_proved = true};
    return overlap;
}

/* perf can overlook a lap, and copy less than the ring holds. If its next snapshot has all of that and some
 * of the gap before, that one is read instead. */
static bool is_superseded(const struct joiner *joiner, const struct buffer *buffer)
{
    return joiner->offsets == OFFSETS_ABSOLUTE && joiner->ring_size && buffer < last_buffer(joiner->stream) &&
           buffer->aux_offset > aux_end(buffer - 1) && buffer[1].aux_offset < buffer->aux_offset &&
           aux_end(buffer + 1) >= aux_end(buffer) && buffer->size <= UINT32_MAX;
}

static void lay_out_snapshots(struct joiner *joiner)
{
    struct stream *stream = joiner->stream;
    struct buffer *first = stream->buffers.items;
    uint64_t largest_size = 0;
    ARRAY_EACH (buffer, stream->buffers)
        largest_size = max_u64(largest_size, buffer->size);
    if (first->aux_offset || joiner->offsets == OFFSETS_ABSENT)
        add_border(joiner, (struct border){first->offset, .is_snapshot_start = true});

    struct seam seam = {.joiner = joiner, .run_begin = first->offset, .last_filled = first};
    for (struct buffer *buffer = first + 1; buffer < first + stream->buffers.count; buffer++) {
        struct buffer earlier = as_recorded(buffer - 1);
        seam.later = buffer;
        struct overlap overlap;
        if (is_superseded(joiner, buffer)) {
            buffer->aux_offset = aux_end(&earlier) - buffer->size;
            overlap = (struct overlap){.repeated = buffer->size, .is_proved = true};
        } else if (joiner->offsets == OFFSETS_ABSOLUTE) {
            overlap = overlap_by_count(&seam, &earlier);
        } else if (joiner->offsets == OFFSETS_CIRCULAR) {
            overlap = overlap_in_ring(&seam, &earlier, largest_size);
        } else {
            overlap = overlap_sought(&seam);
        }
        set_aside_padding(seam.last_filled, overlap.padding);
        for (struct buffer *next = overlap.padding ? seam.last_filled + 1 : buffer; next <= buffer; next++)
            next->offset = stream_end(seam.last_filled);
        buffer->skipped = (uint32_t)overlap.repeated;
        buffer->position += overlap.repeated;
        buffer->aux_offset += overlap.repeated;
        buffer->size -= overlap.repeated;
        if (buffer->size)
            seam.last_filled = buffer;
        bool goes_on = overlap.is_proved && !earlier.cut_short;
        uint64_t time = stream->in_samples ? earlier.reference : NO_TIME;
        if (!goes_on || overlap.may_hide_loss)
            add_mark(joiner, (struct mark){buffer->offset, time, 0, .cause = TD_GAP_OVERWRITTEN});
        if (goes_on)
            continue;
        add_border(joiner, (struct border){buffer->offset, .time = time == NO_TIME ? 0 : time,
                                           .is_at_loss = true, .is_snapshot_start = true});
        seam.run_begin = buffer->offset;
    }
}

void lay_out_buffers(struct joiner *joiner)
{
    struct stream *stream = joiner->stream;
    if (joiner->has_snapshots)
        lay_out_snapshots(joiner);
    else
        lay_out_full_recording(joiner);

    const struct buffer *last = last_buffer(stream);
    stream->info.bytes = stream_end(last);
    stream->info.buffer_count += stream->buffers.count;
    ARRAY_EACH (buffer, stream->buffers)
        stream->info.cut_short |= buffer->cut_short;
    add_border(joiner,
               (struct border){stream->info.bytes,
                               .time = stream->in_samples && last->reference != NO_TIME ? last->reference : 0,
                               .is_at_loss = joiner->has_snapshots || last->cut_short ||
                                             joiner->recording->perf.unfinished});
}
