/* The regions that flow has run in, and which of them the traced process has now.
 *
 * Blocks and paths are kept for as long as memory allows, but the process, and what it has mapped, change
 * under them. To ask the tracker each time would be slow, so whatever has been checked gets a stamp. A stamp
 * stands for one process over a span of time in which nothing that bears it is unmapped. Checking one more
 * region can only shorten that span, and once the tracker's moment leaves it, a new stamp is drawn. */
#ifndef EXECUTION_CODE_REGIONS_H
#define EXECUTION_CODE_REGIONS_H

#include "core/execution/tracker.h"

/* There is one for each part of an image at each address, whichever processes map it there. */
struct code_region {
    struct region region; /* its times and its record are those of its first use */
    uint32_t id;
    uint32_t stamp;
};

struct stamped_span {
    int32_t pid;
    uint32_t stamp;
    uint64_t from, until; /* for moment_within */
};

enum { RECENT_REGIONS = 256 };

/* Zero it to start. */
struct code_regions {
    struct stamped_span now;
    uint32_t last_stamp;
    struct table spans, regions;
    struct arena arena;
    struct code_region *recent[RECENT_REGIONS]; /* by page */
};

void code_regions_free(struct code_regions *regions);

void code_regions_change_stamp(struct code_regions *regions, const struct moment *moment);

/* Makes `now` hold for a moment. The calls below need that done for their tracker's. */
static ALWAYS_INLINE void code_regions_follow(struct code_regions *regions, const struct moment *moment)
{
    if (UNLIKELY(moment->pid != regions->now.pid ||
                 !moment_within(moment, regions->now.from, regions->now.until)))
        code_regions_change_stamp(regions, moment);
}

struct code_region *code_regions_look_up(struct code_regions *regions, struct tracker *tracker,
                                         uint64_t address);

/* The region at an address that the trace shows, which can move the tracker on as tracker_region does. NULL
 * when memory runs out. */
static ALWAYS_INLINE struct code_region *code_regions_find(struct code_regions *regions,
                                                           struct tracker *tracker, uint64_t address)
{
    struct code_region *recent = regions->recent[address / KIB(4) % RECENT_REGIONS];
    if (LIKELY(recent && recent->stamp == regions->now.stamp &&
               address - recent->region.first <= recent->region.last - recent->region.first))
        return recent;
    return code_regions_look_up(regions, tracker, address);
}

/* Whether the process has a region now. This is no evidence that its code ran, so the tracker stays put. */
bool code_regions_check(struct code_regions *regions, const struct tracker *tracker,
                        const struct code_region *region);

#endif
