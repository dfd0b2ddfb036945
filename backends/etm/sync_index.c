#include "backends/etm/sync_index.h"

#include "base/os.h"

enum {
    BLOCK_SIZE = 16 * 1024,
    SYNC_SPACING = 512, /* sync points that lie closer are left out, to keep the index small */
};

/* About BLOCK_SIZE bytes of whole frames. */
struct index_block {
    struct sink_state state; /* at its start */
    struct id_set ids;       /* of its data bytes */
};

struct indexed_source {
    ARRAY(struct sync_point) points;
    struct sync_finder finder;
};

struct run_index {
    struct sink_state state; /* as far as the pass has come */
    ARRAY(struct index_block) blocks;
    ARRAY(struct indexed_source) sources;
    uint8_t slots[ID_COUNT]; /* for each trace ID, its place in `sources` plus one */
};

struct indexed_run {
    struct table_key key;
    struct run_index index;
};

struct sync_index {
    os_mutex mutex;
    struct table runs;
};

static void id_set_add(struct id_set *set, unsigned id)
{
    set->words[id / 64] |= BIT(id % 64);
}

void sink_state_take_change(struct sink_state *state, const struct frame_reader *reader,
                            const struct frame *frame)
{
    for (const struct burst *burst = frame->bursts; burst < frame->bursts + frame->burst_count; burst++) {
        if (burst->id != state->last_id)
            state->burst_start = burst_offset(frame, *burst);
        state->last_id = burst->id;
        id_set_add(&state->ids, burst->id);
        if (burst->id == NO_ID && reader->framing != FRAMING_NONE)
            ownerless_add(&state->ownerless, burst_offset(frame, *burst), burst->count);
    }
    if (frame->type == FRAME_UNALIGNED)
        ownerless_add(&state->ownerless, frame->offset, frame->size);
    else if (frame_interrupts(frame))
        *state = sink_state_afresh(reader->place);
}

void *sync_index_create(void)
{
    struct sync_index *index = malloc(sizeof *index);
    if (index)
        *index = (struct sync_index){.mutex = OS_MUTEX_INIT};
    return index;
}

void sync_index_free(void *opaque)
{
    struct sync_index *index = opaque;
    TABLE_EACH (struct indexed_run, run, index->runs) {
        ARRAY_EACH (source, run->index.sources)
            free(source->points.items);
        free(run->index.sources.items);
        free(run->index.blocks.items);
    }
    table_free(&index->runs);
    free(index);
}

static struct frame_reader reader_at(const struct sync_lookup *lookup, struct frame_position place,
                                     uint64_t expected_end)
{
    struct frame_reader reader =
        frame_reader_of_run(lookup->job->recording, lookup->bytes, lookup->stream, lookup->run);
    reader.place = place;
    reader.expected_end = expected_end;
    return reader;
}

static struct indexed_source *source_of(const struct run_index *index, uint8_t id)
{
    return index && index->slots[id] ? &index->sources.items[index->slots[id] - 1] : NULL;
}

/* NULL when memory runs out. */
static struct indexed_source *add_source(const struct sync_lookup *lookup, struct run_index *index,
                                         enum framing framing, uint8_t id)
{
    const struct recording *recording = lookup->job->recording;
    uint8_t stated_id;
    const struct unit *unit = framing == FRAMING_NONE ? unit_of_stream(recording, lookup->stream, &stated_id)
                                                      : unit_of_id(recording, lookup->stream, id);
    uint8_t sync_zeros = unit ? protocol_facts[unit->protocol].sync_zeros : 0;
    if (!ARRAY_PUSH(index->sources, (struct indexed_source){.finder.sync_zeros = sync_zeros}))
        return NULL;
    index->slots[id] = (uint8_t)index->sources.count;
    return ARRAY_LAST(index->sources);
}

/* False when memory runs out. */
static bool add_sync_points(struct indexed_source *source, const struct frame *frame, struct burst burst,
                            const struct sink_state *state, uint64_t spacing)
{
    for (unsigned at = burst.first, end = at + burst.count, size;
         (size = sync_finder_scan(&source->finder, frame->data + at, end - at)); at += size) {
        struct sync_point point = {.offset = frame->offset + frame->distances[at + size - 1],
                                   .frame = state->place};
        const struct sync_point *last = ARRAY_LAST(source->points);
        bool is_first = !last || last->offset < state->since.offset;
        if ((is_first || point.offset - last->offset >= spacing) && !ARRAY_PUSH(source->points, point))
            return false;
    }
    return true;
}

/* False when memory runs out. */
static bool add_block(const struct sync_lookup *lookup, struct run_index *index)
{
    if (!ARRAY_PUSH(index->blocks, (struct index_block){.state = index->state}))
        return false;
    struct index_block *block = ARRAY_LAST(index->blocks);
    uint64_t piece_size = lookup->job->selection->asked.piece_size;
    uint64_t spacing = piece_size ? min_u64(piece_size, SYNC_SPACING) : SYNC_SPACING;
    struct frame_reader reader =
        reader_at(lookup, index->state.place, index->state.place.offset + BLOCK_SIZE);
    struct frame frame = {0};
    while (reader.place.offset < reader.expected_end && frame_next(&reader, &frame)) {
        for (const struct burst *burst = frame.bursts; burst < frame.bursts + frame.burst_count; burst++) {
            struct indexed_source *source = source_of(index, burst->id);
            if (!source && !(source = add_source(lookup, index, reader.framing, burst->id)))
                return false;
            id_set_add(&block->ids, burst->id);
            if (!add_sync_points(source, &frame, *burst, &index->state, spacing))
                return false;
        }
        if (UNLIKELY(frame_interrupts(&frame)))
            ARRAY_EACH (source, index->sources)
                source->finder.zeros = 0;
        sink_state_take(&index->state, &reader, &frame);
        if (index->state.last_id == reader.place.id && reader.place.id != NO_ID) {
            frame_skip_same_source(&reader, reader.expected_end, true);
            index->state.place = reader.place;
        }
    }
    return true;
}

/* Takes the lock, and goes on with the pass until it has taken in the bytes before `offset`. NULL if that
 * fails. Either way, the caller must unlock. */
static struct run_index *lock_up_to(const struct sync_lookup *lookup, uint64_t offset)
{
    struct job *job = lookup->job;
    struct sync_index *shared = job->backend_shared;
    os_lock(&shared->mutex);
    struct indexed_run *run =
        table_find_or_add(&shared->runs, sizeof *run, (struct table_key){(uintptr_t)lookup->run, 0});
    struct run_index *index = run ? &run->index : NULL;
    if (index && !index->blocks.count)
        index->state = sink_state_afresh(
            frame_reader_of_run(job->recording, lookup->bytes, lookup->stream, lookup->run).place);
    while (index && !lookup->bytes->failed &&
           (!index->blocks.count || index->state.place.offset < min_u64(offset, lookup->run->end)))
        if (!add_block(lookup, index))
            index = NULL;
    if (!index)
        job_fail(job, TD_NO_MEMORY, OUT_OF_MEMORY);
    if (lookup->bytes->failed)
        job_fail(job, TD_IO_FAILED, READ_FAILED);
    return job->stopped ? NULL : index;
}

static void unlock(const struct sync_lookup *lookup)
{
    struct sync_index *shared = lookup->job->backend_shared;
    os_unlock(&shared->mutex);
}

static const struct index_block *block_at(const struct run_index *index, uint64_t offset)
{
    return &index->blocks.items[ARRAY_RANK(index->blocks, state.place.offset, offset) - 1];
}

struct sink_state sync_index_state_at(const struct sync_lookup *lookup, uint64_t offset)
{
    const struct run_index *index = lock_up_to(lookup, offset + 1);
    struct sink_state state = index ? block_at(index, offset)->state
                                    : sink_state_afresh((struct frame_position){.offset = lookup->run->end});
    unlock(lookup);
    struct frame_reader reader = reader_at(lookup, state.place, offset + FRAME_SIZE);
    struct frame frame = {0};
    while (reader.place.offset < offset && frame_next(&reader, &frame) && reader.place.offset <= offset)
        sink_state_take(&state, &reader, &frame);
    return state;
}

size_t sync_index_rank(const struct sync_lookup *lookup, uint8_t id, uint64_t offset)
{
    const struct indexed_source *source = source_of(lock_up_to(lookup, offset), id);
    size_t rank = source && offset ? ARRAY_RANK(source->points, offset, offset - 1) : 0;
    unlock(lookup);
    return rank;
}

bool sync_index_get(const struct sync_lookup *lookup, uint8_t id, size_t number, uint64_t limit,
                    struct sync_point *point)
{
    for (uint64_t reach = 0;;) {
        const struct run_index *index = lock_up_to(lookup, reach);
        const struct indexed_source *source = source_of(index, id);
        bool is_known = source && number < source->points.count;
        if (is_known)
            *point = source->points.items[number];
        reach = index ? index->state.place.offset + 1 : UINT64_MAX;
        unlock(lookup);
        if (is_known || reach > min_u64(limit, lookup->run->end))
            return is_known && point->offset < limit;
    }
}

void sync_index_keep_summary(const struct sync_lookup *lookup, uint8_t id, size_t number,
                             struct segment_summary summary)
{
    struct indexed_source *source = source_of(lock_up_to(lookup, 0), id);
    if (source) {
        source->points.items[number].summary = summary;
        source->points.items[number].has_summary = true;
    }
    unlock(lookup);
}

void burst_reader_start(struct burst_reader *reader, const struct sync_lookup *lookup, uint8_t id,
                        struct frame_position from, uint64_t begin, uint64_t end)
{
    *reader = (struct burst_reader){.lookup = lookup, .id = id, .begin = begin, .end = end};
    reader->frames = reader_at(lookup, from, 0);
}

/* Moves on to the next block that has bytes of the source. False if there is none before the end. */
static bool find_block(struct burst_reader *reader)
{
    for (struct frame_position *place = &reader->frames.place; place->offset < reader->end;) {
        const struct run_index *index = lock_up_to(reader->lookup, place->offset + 1);
        const struct index_block *block = index ? block_at(index, place->offset) : NULL;
        bool has_source = block && id_set_has(&block->ids, reader->id);
        struct frame_position next = {.offset = reader->end};
        if (block)
            next = block == ARRAY_LAST(index->blocks) ? index->state.place : block[1].state.place;
        unlock(reader->lookup);
        reader->frames.window_end = 0; /* the pass may have used the stream reader */
        reader->block_end = min_u64(next.offset, reader->end);
        if (has_source)
            return true;
        *place = next;
    }
    return false;
}

/* Leaves out the bytes of a burst that are not wanted. */
static struct burst clip(const struct burst_reader *reader, struct burst burst)
{
    const struct frame *frame = &reader->frame;
    if (LIKELY(frame->offset >= reader->begin && reader->frames.place.offset <= reader->end))
        return burst;
    for (; burst.count && burst_offset(frame, burst) < reader->begin; burst.count--)
        burst.first++;
    while (burst.count && frame->offset + frame->distances[burst.first + burst.count - 1] >= reader->end)
        burst.count--;
    return burst;
}

bool burst_reader_next(struct burst_reader *reader, struct burst *burst)
{
    struct frame_reader *frames = &reader->frames;
    for (;;) {
        while (reader->next_burst < reader->frame.burst_count) {
            const struct burst *next = &reader->frame.bursts[reader->next_burst++];
            if (next->id == reader->id && (*burst = clip(reader, *next)).count)
                return true;
        }
        if (frames->place.id != reader->id)
            frame_skip_same_source(frames, reader->block_end, false);
        if (frames->place.offset >= reader->block_end && !find_block(reader))
            return false;
        /* Many callers want only the first few bytes, so the reads start small. */
        uint64_t offset = frames->place.offset;
        frames->expected_end =
            min_u64(reader->block_end, offset + (max_u64(offset, reader->begin) - reader->begin));
        reader->next_burst = 0;
        if (!frame_next(frames, &reader->frame) || frame_interrupts(&reader->frame))
            return false;
    }
}
