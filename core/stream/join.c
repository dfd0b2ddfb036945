#include "core/stream/join.h"

#include "core/stream/aux_records.h"
#include "core/stream/laps.h"
#include "core/stream/layout.h"
#include "core/stream/repair.h"
#include "core/stream/runs.h"

bool stream_has_snapshots(const struct recording *recording, const struct stream *stream)
{
    return recording->trace.snapshots || stream->in_samples || stream->aux_flags & AUX_OVERWRITE;
}

static void join(struct joiner *joiner)
{
    struct stream *stream = joiner->stream;
    const struct recording *recording = joiner->recording;
    joiner->driver = backend_aux_driver(recording->backend, stream->aux_flags);
    joiner->has_snapshots = stream_has_snapshots(recording, stream);

    if (stream->in_samples) {
        joiner->offsets = OFFSETS_ABSENT;
    } else if (joiner->has_snapshots && joiner->driver->snapshot_offsets != OFFSETS_COUNT_BYTES) {
        count_laps(joiner);
    } else {
        repair_offsets(joiner);
        remove_padding(joiner);
    }
    lay_out_buffers(joiner);
    place_aux_records(joiner);
    make_runs(joiner);
}

void streams_join(struct recording *recording)
{
    struct stream_reader reader = {.inputs = recording->inputs.items}, second_reader = reader;
    ARRAY_EACH (stream, recording->streams) {
        struct joiner joiner = {
            .recording = recording, .stream = stream, .reader = &reader, .second_reader = &second_reader};
        if (stream->buffers.count)
            join(&joiner);
        free(joiner.borders.items);
        if (stream->is_growing)
            continue;
        free(stream->aux_records.items);
        memset(&stream->aux_records, 0, sizeof stream->aux_records);
    }
    if (reader.failed || second_reader.failed)
        recording_fail(recording, TD_IO_FAILED, READ_FAILED);
    stream_reader_free(&reader);
    stream_reader_free(&second_reader);
}
