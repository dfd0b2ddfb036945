/* A portion shares the backlog's inputs and texts, and has its own copy of all that opening changes. */
#include "core/live/state.h"
#include "core/perf/container.h"

/* Gives `copy` its own items, from the index `first` on. */
#define COPY_ARRAY(recording, copy, original, first)                                                         \
    do {                                                                                                     \
        size_t wanted = (original).count - (first);                                                          \
        memset(&(copy), 0, sizeof(copy));                                                                    \
        recording_allocated(recording, !wanted || ARRAY_APPEND(copy, (original).items + (first), wanted));   \
    } while (0)

void live_read_portion(struct live *live, struct recording *portion)
{
    intake_gather(live);
    const struct recording *backlog = &live->backlog;
    *portion = *backlog;
    portion->arena = (struct arena){0};
    COPY_ARRAY(portion, portion->notes, backlog->notes, live->shown_notes);
    COPY_ARRAY(portion, portion->perf.events, backlog->perf.events, 0);
    COPY_ARRAY(portion, portion->perf.sections, backlog->perf.sections, 0);
    COPY_ARRAY(portion, portion->arrivals, backlog->arrivals, 0);
    COPY_ARRAY(portion, portion->streams, backlog->streams, 0);
    ARRAY_EACH (stream, portion->streams) {
        const struct stream *collected = &backlog->streams.items[stream->info.context.stream];
        COPY_ARRAY(portion, stream->buffers, collected->buffers, 0);
        COPY_ARRAY(portion, stream->aux_records, collected->aux_records, 0);
        stream->is_growing = backlog->perf.is_growing;
        stream->awaited = stream_cut_to_input(stream, backlog->inputs.items);
    }
    perf_combine_facts(portion);
}

void live_free_portion(struct live *live, struct recording *portion, struct header *header)
{
    if (live->header_state == HEADER_IN_PORTION) {
        live->header_state = HEADER_KEPT;
        live->header_arenas[0] = header->arena;
        live->header_arenas[1] = portion->arena;
        header->arena = portion->arena = (struct arena){0};
    }
    /* These are the backlog's. */
    memset(&portion->inputs, 0, sizeof portion->inputs);
    portion->perf.hardware_ids.items = NULL;
    portion->settings.overrides.items = NULL;
    portion->perf.event_of_id = (struct table){0};
    recording_free(portion);
    *portion = (struct recording){0};
}
