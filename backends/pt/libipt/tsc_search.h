/* Looks ahead in a segment for the next packet that moves the time on. It goes on from where it last stopped,
 * so however often it is asked, it reads each byte once. */
#ifndef PT_TSC_SEARCH_H
#define PT_TSC_SEARCH_H

#include "backends/pt/libipt/segment.h"

struct tsc_search {
    size_t position; /* of the next packet; set it to 0 for a new segment */
    struct timing timing;
};

/* The first estimate of the counter after `position` that is later than `tsc`, or NO_TSC. */
uint64_t tsc_search_next(struct tsc_search *search, struct library *library, const struct segment *segment,
                         size_t position, uint64_t tsc);

#endif
