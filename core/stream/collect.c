#include "core/stream/collect.h"

#include "base/os.h"

#include <ctype.h>
#include <inttypes.h>

struct owned_stream {
    struct table_key key;
    size_t index;
};

static struct stream *add_stream(struct recording *recording, const char *name, struct td_context context)
{
    if (recording->streams.count == MAX_STREAMS) {
        recording_fail(recording, TD_BAD_INPUT, "more than the limit of %d streams", MAX_STREAMS);
        return NULL;
    }
    context.known |= TD_KNOWN_STREAM;
    context.stream = (uint32_t)recording->streams.count;
    struct stream stream = {.info = {.name = name, .context = context}};
    if (!recording_allocated(recording, name && ARRAY_PUSH(recording->streams, stream)))
        return NULL;
    return ARRAY_LAST(recording->streams);
}

static void add_buffer(struct recording *recording, struct stream *stream, struct buffer buffer,
                       uint64_t record_end)
{
    struct arrival arrival = {stream->info.context.stream,
                              (uint32_t)(max_u64(recording->perf.sections.count, 1) - 1), record_end};
    recording_allocated(recording,
                        ARRAY_PUSH(stream->buffers, buffer) && ARRAY_PUSH(recording->arrivals, arrival));
}

int collect_whole_input(struct recording *recording, int index, const char *name, const struct input *input)
{
    struct stream *stream = index < 0 ? NULL : &recording->streams.items[index];
    if (!stream) {
        char *safe_name = arena_copy(&recording->arena, name, strnlen(name, 64));
        for (char *letter = safe_name; letter && *letter; letter++)
            if (!isalnum((unsigned char)*letter))
                *letter = '_';
        stream = add_stream(recording, safe_name, (struct td_context){0});
    }
    if (!stream)
        return -1;
    const struct buffer *last = ARRAY_LAST(stream->buffers);
    struct buffer buffer = {.size = input->size,
                            .tid = -1,
                            .aux_offset = last ? last->aux_offset + last->size : 0,
                            .input = (uint16_t)(input - recording->inputs.items)};
    if (buffer.size)
        add_buffer(recording, stream, buffer, 0);
    return (int)stream->info.context.stream;
}

int collect_trace_file(struct recording *recording, int stream, const char *name, const char *path)
{
    int file = os_open_regular(path);
    struct input *input = file < 0 ? NULL : recording_add_input(recording, file, NULL);
    return input ? collect_whole_input(recording, stream, name, input) : -1;
}

static struct table_key key_of(const struct td_context *owner, bool by_thread)
{
    uint32_t known = owner->known & (by_thread ? TD_KNOWN_TID : TD_KNOWN_CPU);
    return (struct table_key){known,
                              !known ? owner->stream : (uint32_t)(by_thread ? owner->tid : owner->cpu)};
}

static struct stream *stream_of(struct collector *collector, const struct td_context *owner, bool by_thread)
{
    struct recording *recording = collector->recording;
    struct table_key key = key_of(owner, by_thread);
    uint32_t known = (uint32_t)key.a;
    int32_t number = (int32_t)key.b;
    struct owned_stream *entry = table_find(&collector->stream_of_owner, sizeof *entry, key);
    if (entry)
        return &recording->streams.items[entry->index];

    const char *name = arena_format(&recording->arena, "%s%" PRId32,
                                    !known      ? "ring"
                                    : by_thread ? "tid"
                                                : "cpu",
                                    number);
    struct td_context context = {
        .known = known, .cpu = known == TD_KNOWN_CPU ? number : 0, .tid = known == TD_KNOWN_TID ? number : 0};
    struct stream *stream = add_stream(recording, name, context);
    entry = stream ? table_add(&collector->stream_of_owner, sizeof *entry, key) : NULL;
    if (!recording_allocated(recording, entry))
        return NULL;
    entry->index = stream->info.context.stream;
    return stream;
}

static void add_aux_record(struct recording *recording, struct stream *stream, struct aux_record record)
{
    if (!stream)
        return;
    record.buffers_before = (uint32_t)min_u64(stream->buffers.count, UINT32_MAX);
    stream->aux_flags |= record.flags;
    stream->info.announced_bytes =
        min_u64(add_saturating(stream->info.announced_bytes, record.size), BIT(53) - 1);
    recording_allocated(recording, ARRAY_PUSH(stream->aux_records, record));
}

static void add_stray(struct recording *recording, struct stream *stream, const struct stray_record *stray)
{
    stream->has_strays = true;
    add_aux_record(recording, stream, stray->record);
}

static bool names_its_stream(const struct collector *collector, const struct td_context *owner)
{
    return owner->known & (collector->per_thread ? TD_KNOWN_TID : TD_KNOWN_CPU);
}

void collect_aux_record(struct collector *collector, const struct td_context *owner, struct aux_record record)
{
    if (!record.size && !(record.flags & (AUX_TRUNCATED | AUX_PARTIAL | AUX_COLLISION)))
        return;
    if (collector->mode_known && names_its_stream(collector, owner))
        add_aux_record(collector->recording, stream_of(collector, owner, collector->per_thread), record);
    else
        recording_allocated(collector->recording,
                            ARRAY_PUSH(collector->strays, (struct stray_record){record, *owner}));
}

/* The first buffer tells the mode. Returns whether this one's ring is a thread's. */
static bool settle_mode(struct collector *collector, const struct td_context *owner)
{
    bool per_thread = !(owner->known & TD_KNOWN_CPU);
    if (collector->mode_known)
        return per_thread;
    collector->mode_known = true;
    collector->per_thread = per_thread;
    size_t count = collector->strays.count;
    collector->strays.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct stray_record stray = collector->strays.items[i];
        collect_aux_record(collector, &stray.owner, stray.record);
    }
    return per_thread;
}

/* An AUX record that names no CPU or thread goes with the next buffer that covers it. */
static void adopt_strays(struct collector *collector, struct stream *stream, const struct buffer *buffer)
{
    const size_t newest = 256;
    size_t kept = collector->strays.count - min_u64(collector->strays.count, newest);
    for (size_t i = kept; i < collector->strays.count; i++) {
        struct stray_record stray = collector->strays.items[i];
        if (aux_record_begin(&stray.record) - buffer->aux_offset < buffer->size)
            add_stray(collector->recording, stream, &stray);
        else
            collector->strays.items[kept++] = stray;
    }
    collector->strays.count = kept;
}

void collect_buffer(struct collector *collector, const struct td_context *owner, struct buffer buffer,
                    uint64_t record_end, bool in_sample)
{
    bool by_thread = settle_mode(collector, owner);
    struct stream *stream = buffer.size ? stream_of(collector, owner, by_thread) : NULL;
    if (!stream)
        return;
    buffer.tid = owner->known & TD_KNOWN_TID ? owner->tid : -1;
    stream->in_samples |= in_sample;
    adopt_strays(collector, stream, &buffer);
    add_buffer(collector->recording, stream, buffer, record_end);
}

uint64_t collect_announced_end(struct collector *collector, const struct td_context *owner)
{
    struct table_key key = key_of(owner, settle_mode(collector, owner));
    const struct owned_stream *entry = table_find(&collector->stream_of_owner, sizeof *entry, key);
    const struct aux_record *last =
        entry ? ARRAY_LAST(collector->recording->streams.items[entry->index].aux_records) : NULL;
    return last ? last->end : 0;
}

void collect_place_strays(struct collector *collector, uint64_t file_offset)
{
    struct recording *recording = collector->recording;
    size_t kept = 0;
    if (!collector->mode_known && collector->strays.count)
        collector->per_thread = !(collector->strays.items->owner.known & TD_KNOWN_CPU);
    ARRAY_EACH (stray, collector->strays) {
        if (stray->record.file_offset >= file_offset)
            collector->strays.items[kept++] = *stray;
        else if (recording->streams.count == 1 && !names_its_stream(collector, &stray->owner))
            add_stray(recording, recording->streams.items, stray);
        else
            add_aux_record(recording, stream_of(collector, &stray->owner, collector->per_thread),
                           stray->record);
    }
    collector->strays.count = kept;
}

void collect_finish(struct collector *collector)
{
    collect_place_strays(collector, UINT64_MAX);
    table_free(&collector->stream_of_owner);
    free(collector->strays.items);
}
