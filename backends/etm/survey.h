/* A quick pass over frames that notes each source's recent sync points, without decoding.
 *
 * Sources that share a sink sync at different places, and one may be idle for megabytes, so no single
 * overlap would let a piece start afresh. Instead each source is replayed from its own last sync points. */
#ifndef ETM_SURVEY_H
#define ETM_SURVEY_H

#include "backends/etm/frames.h"
#include "core/model/backend.h"

struct surveyed_source {
    uint64_t bytes; /* since the run's start, or the last barrier */
    uint64_t last_frame;
    struct frame_place replay_from, next_replay_from, first_zero;
    uint64_t bytes_at_sync; /* at next_replay_from */
    uint64_t sync_end;      /* the offset after its latest A-sync, or 0 */
    uint8_t zeros, sync_zeros;
};

struct survey {
    const struct recording *recording;
    const struct run *run;
    struct frame_reader reader;
    uint8_t last_id; /* of the last data byte */
    bool saw_sync;
    struct surveyed_source sources[ID_COUNT];
};

void survey_start(struct survey *survey, const struct recording *recording, struct stream_reader *bytes,
                  const struct stream *stream, const struct run *run, uint64_t offset);

/* Takes in the frames that end at or before `offset`. */
void survey_advance(struct survey *survey, uint64_t offset);

bool etm_find_cut(const struct cut_search *search, struct cut *cut);

#endif
