/* The sink: counts the ranges and branches of one recording, image by image. */
#ifndef PROFILE_GATHER_H
#define PROFILE_GATHER_H

#include "profile/counts.h"

struct image_counts {
    struct table_key key;
    const struct td_image *image;
    uint64_t weight; /* the sum of its ranges' counts */
    struct counts counts;
};

struct stream_facts {
    uint64_t period; /* what each of its items counts for */
    uint64_t sampled_branches;
    bool has_previous_targets;
};

/* The whole recording's, or one worker's part of it. */
struct gathering {
    uint64_t events; /* a bit for each profile_event that is wanted */
    bool sets_calls_apart;
    ARRAY(struct stream_facts) streams;
    struct table images;
    struct image_counts *last_image;
    bool exhausted;
};

/* False when memory runs out. The gathering must be freed either way. */
bool gathering_begin(struct gathering *gathering, const struct td_reader *reader, uint64_t events,
                     struct td_sink *sink);

/* Whether the CPUs that sampled branches recorded no previous branch targets. */
bool gathering_lacks_previous_targets(const struct gathering *gathering);

void gathering_free(struct gathering *gathering);

#endif
