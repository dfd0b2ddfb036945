/* Snapshots and samples copy the newest part of a ring, so one may start with the end of the one before. */
#ifndef CORE_STREAM_OVERLAP_H
#define CORE_STREAM_OVERLAP_H

#include "core/model/recording.h"

struct overlap {
    uint64_t repeated; /* leading bytes of the later buffer that are not new; 0 if there is a gap between */
    uint64_t padding;  /* zeros at the end of the earlier one that were not trace */
};

struct overlap find_overlap(struct recording *recording, const struct buffer *earlier,
                            const struct buffer *later);

#endif
