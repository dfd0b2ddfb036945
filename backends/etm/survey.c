#include "backends/etm/survey.h"

#include "core/job/selection.h"

enum {
    /* A replay holds two sync points and at least this many bytes, so that the address, the context and the
     * time have all been stated again. */
    MIN_REPLAY_BYTES = 1024,
    CUT_SEARCH_STEP = 1024,
};

void survey_start(struct survey *survey, const struct recording *recording, struct stream_reader *bytes,
                  const struct stream *stream, const struct run *run, uint64_t offset)
{
    *survey = (struct survey){.recording = recording, .run = run, .last_id = NO_ID};
    survey->reader = frame_reader_at(recording, bytes, stream, run, offset);
}

static void meet_source(const struct survey *survey, struct surveyed_source *source, uint8_t id,
                        struct frame_place place)
{
    const struct unit *unit = survey->reader.framing == FRAMING_NONE
                                  ? unit_of_stream(survey->recording, survey->reader.stream, &id)
                                  : unit_of_id(survey->recording, survey->reader.stream, id);
    source->sync_zeros = unit_sync_zeros(survey->recording, unit);
    source->replay_from = source->next_replay_from = place;
}

static bool has_zero(const uint8_t *data, unsigned count)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint64_t low = load_le(data, 8), high = load_le(data + 8, 8) | (count < FRAME_SIZE ? BIT(56) : 0);
    return (((low - ones) & ~low) | ((high - ones) & ~high)) & (ones << 7);
}

static void find_syncs(struct survey *survey, struct surveyed_source *source, const struct frame *frame,
                       struct burst burst, struct frame_place place)
{
    for (unsigned i = burst.first; i < (unsigned)burst.first + burst.count; i++) {
        if (frame->data[i] == 0) {
            if (!source->zeros)
                source->first_zero = place;
            source->zeros = (uint8_t)min_u64(source->zeros + 1U, UINT8_MAX);
            continue;
        }
        if (frame->data[i] == 0x80 && source->sync_zeros && source->zeros >= source->sync_zeros) {
            survey->saw_sync = true;
            source->sync_end = frame->offset + frame->distances[i] + 1;
            if (source->bytes - source->bytes_at_sync >= MIN_REPLAY_BYTES) {
                source->replay_from = source->next_replay_from;
                source->next_replay_from = source->first_zero;
                source->bytes_at_sync = source->bytes;
            }
        }
        source->zeros = 0;
    }
}

void survey_advance(struct survey *survey, uint64_t offset)
{
    struct frame_reader *reader = &survey->reader;
    reader->window_end = 0; /* others may have used the stream reader since */
    reader->expected_end = offset + FRAME_SIZE;
    struct frame frame = {0};
    for (struct frame_place place = reader->place; frame_next(reader, &frame); place = reader->place) {
        if (reader->place.offset > offset) {
            reader->place = place;
            return;
        }
        if (frame.type == FRAME_BARRIER || frame.type == FRAME_BROKEN)
            memset(survey->sources, 0, sizeof survey->sources);
        for (unsigned i = 0; i < frame.burst_count; i++) {
            struct burst burst = frame.bursts[i];
            struct surveyed_source *source = &survey->sources[burst.id];
            if (!source->bytes)
                meet_source(survey, source, burst.id, place);
            if (source->zeros || has_zero(frame.data, (unsigned)burst.first + burst.count))
                find_syncs(survey, source, &frame, burst, place);
            source->bytes += burst.count;
            source->last_frame = frame.offset;
            survey->last_id = burst.id;
        }
    }
}

/* Any place would be a correct cut. A cheap one is where nearly all of the recent bytes come from sources
 * that sync, since the others are replayed from the run's start. Returns 0 if this is not such a place. */
static uint64_t cheap_cut(const struct survey *survey)
{
    uint64_t synced = 0, unsynced = 0, cut = 0;
    for (unsigned id = 0; id < ID_COUNT; id++) {
        const struct surveyed_source *source = &survey->sources[id];
        cut = max_u64(cut, source->sync_end);
        if (source->sync_end)
            synced += source->bytes;
        else if (id_is_source(id))
            unsynced += source->bytes;
    }
    return unsynced <= synced / 16 ? cut : 0;
}

bool etm_find_cut(const struct cut_search *search, struct cut *cut)
{
    if (!(search->levels & DECODED_LEVELS)) {
        *cut = (struct cut){search->lowest, search->lowest};
        return true;
    }
    struct survey survey;
    survey_start(&survey, search->recording, search->reader, search->stream, search->run, search->lowest);
    for (uint64_t reach = search->lowest; reach < search->highest && !search->reader->failed;) {
        reach = min_u64(reach + max_u64(CUT_SEARCH_STEP, (reach - search->lowest) / 2), search->highest);
        survey_advance(&survey, reach);
        uint64_t offset = cheap_cut(&survey);
        if (offset) {
            *cut = (struct cut){offset, offset};
            return true;
        }
    }
    return false;
}
