#include "core/execution/code_regions.h"

struct process_span {
    struct table_key key;
    struct stamped_span span;
};

struct known_region {
    struct table_key key;
    struct code_region *region;
};

void code_regions_free(struct code_regions *regions)
{
    table_free(&regions->spans);
    table_free(&regions->regions);
    arena_free(&regions->arena);
    memset(regions, 0, sizeof *regions);
}

static struct process_span *span_of_process(struct code_regions *regions, int32_t pid)
{
    return table_find_or_add(&regions->spans, sizeof(struct process_span),
                             (struct table_key){(uint32_t)pid, 0});
}

/* Each process keeps its stamp while others run. Without memory for that, it gets a new one. */
void code_regions_change_stamp(struct code_regions *regions, const struct moment *moment)
{
    struct process_span *kept = span_of_process(regions, regions->now.pid);
    if (kept)
        kept->span = regions->now;
    kept = span_of_process(regions, moment->pid);
    regions->now = kept && moment_within(moment, kept->span.from, kept->span.until)
                       ? kept->span
                       : (struct stamped_span){moment->pid, ++regions->last_stamp, 0, NO_TIME};
}

static struct code_region *stamp_region(struct code_regions *regions, const struct region *region)
{
    const uint64_t identity[] = {region->first,
                                 region->last,
                                 (uintptr_t)region->image,
                                 region->dso_offset,
                                 region->is_patched ? region->patch_offset + 1 : 0,
                                 region->is_assumed};
    struct known_region *known =
        table_find_or_add(&regions->regions, sizeof *known, table_key_of(identity, sizeof identity));
    if (known && !known->region && (known->region = arena_alloc(&regions->arena, sizeof *known->region)))
        *known->region = (struct code_region){*region, (uint32_t)regions->regions.count, 0};
    if (!known || !known->region)
        return NULL;
    regions->now.from = max_u64(regions->now.from, region->from);
    regions->now.until = min_u64(regions->now.until, region->until);
    known->region->stamp = regions->now.stamp;
    return known->region;
}

struct code_region *code_regions_look_up(struct code_regions *regions, struct tracker *tracker,
                                         uint64_t address)
{
    struct region region = tracker_region(tracker, address);
    code_regions_follow(regions, &tracker->moment);
    return regions->recent[address / KIB(4) % RECENT_REGIONS] = stamp_region(regions, &region);
}

bool code_regions_check(struct code_regions *regions, const struct tracker *tracker,
                        const struct code_region *region)
{
    if (region->stamp == regions->now.stamp)
        return true;
    struct tracker trial = *tracker;
    struct region found = tracker_region(&trial, region->region.first);
    return trial.moment.time == tracker->moment.time && stamp_region(regions, &found) == region;
}
