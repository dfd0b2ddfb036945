#include "core/places/overlay.h"

#include "base/sort.h"

bool overlay_add(struct overlay *overlay, uint64_t start, uint64_t end, uint32_t value)
{
    size_t order = overlay->ranges.count;
    return start >= end ||
           (order < UINT32_MAX &&
            ARRAY_PUSH(overlay->ranges, (struct overlay_range){start, end, (uint32_t)order, value}));
}

/* The ranges that have begun are a heap, with the one added last on top. */
static void heap_push(struct overlay_range *heap, size_t count, struct overlay_range range)
{
    for (; count && heap[(count - 1) / 2].order < range.order; count = (count - 1) / 2)
        heap[count] = heap[(count - 1) / 2];
    heap[count] = range;
}

/* `count` is what is left afterwards. */
static void heap_pop(struct overlay_range *heap, size_t count)
{
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].order > heap[child].order;
        if (heap[child].order < heap[count].order)
            break;
        heap[at] = heap[child];
    }
    heap[at] = heap[count];
}

bool overlay_flatten(struct overlay *overlay)
{
    ARRAY_SORT(overlay->ranges, compare_leading_keys);
    struct overlay flat = {0};
    /* The heap grows in the part of the array that has been passed. */
    struct overlay_range *ranges = overlay->ranges.items;
    size_t count = overlay->ranges.count, next = 0, begun = 0;
    bool fits = true;
    for (uint64_t at = 0; fits && (begun || next < count);) {
        at = begun ? at : ranges[next].start;
        while (next < count && ranges[next].start <= at)
            heap_push(ranges, begun++, ranges[next++]);
        struct overlay_range part = ranges[0], *last = ARRAY_LAST(flat.ranges);
        part.start = at;
        at = part.end = next < count ? min_u64(part.end, ranges[next].start) : part.end;
        if (last && last->order == part.order)
            last->end = part.end;
        else
            fits = ARRAY_PUSH(flat.ranges, part);
        while (begun && ranges[0].end <= at)
            heap_pop(ranges, --begun);
    }
    free(ranges);
    *overlay = flat;
    return fits;
}

const struct overlay_range *overlay_find(const struct overlay *overlay, uint64_t address)
{
    size_t rank = ARRAY_RANK(overlay->ranges, start, address);
    return rank && address < overlay->ranges.items[rank - 1].end ? &overlay->ranges.items[rank - 1] : NULL;
}
