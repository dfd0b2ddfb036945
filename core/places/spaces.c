#include "core/places/spaces.h"

#include "base/sort.h"

bool space_add(struct space *space, struct mapping mapping)
{
    struct td_span span = {mapping.first, mapping.last};
    space->extent = space->mappings.count ? span_around(space->extent, span) : span;
    return ARRAY_PUSH(space->mappings, mapping);
}

void space_inherit(struct space *space, const struct space *parent)
{
    const struct ancestry *near = &parent->ancestry, *far = near->far ? &near->far->ancestry : NULL;
    if (!parent->mappings.count) {
        space->ancestry = *near;
        return;
    }
    space->ancestry = (struct ancestry){parent, parent->mappings.count, parent, 1, parent->extent};
    /* Two short cuts of one length join, so that any ancestor is a logarithmic number of steps away. */
    if (far && far->distance == near->distance) {
        space->ancestry.far = far->far;
        space->ancestry.distance += 2 * near->distance;
        space->ancestry.passed = span_around(parent->extent, span_around(near->passed, far->passed));
    }
}

static bool cut_cells(struct space *space)
{
    uint64_t *cells = space->cells = calloc(2 * space->mappings.count + 1, sizeof *cells);
    if (!cells)
        return false;
    size_t count = 1;
    ARRAY_EACH (mapping, space->mappings) {
        cells[count++] = mapping->first;
        cells[count++] = mapping->last + 1;
    }
    qsort(cells, count, sizeof *cells, compare_leading_keys);
    space->cell_count = 1;
    for (size_t i = 1; i < count; i++) {
        if (cells[i] != cells[space->cell_count - 1])
            cells[space->cell_count++] = cells[i];
    }
    return true;
}

static size_t cell_of(const struct space *space, uint64_t address)
{
    return array_rank(space->cells, space->cell_count, sizeof *space->cells, address) - 1;
}

static void list_in_node(struct space *space, size_t node, uint32_t index)
{
    if (space->lists)
        space->lists[space->list_ends[node]] = index;
    space->list_ends[node]++;
}

/* Until there are lists, this only counts. */
static void list_mappings(struct space *space)
{
    for (uint32_t index = 0; index < space->mappings.count; index++) {
        const struct mapping *mapping = &space->mappings.items[index];
        size_t low = space->cell_count + cell_of(space, mapping->first);
        size_t high = space->cell_count + cell_of(space, mapping->last) + 1;
        for (; low < high; low /= 2, high /= 2) {
            if (low & 1)
                list_in_node(space, low++, index);
            if (high & 1)
                list_in_node(space, --high, index);
        }
    }
}

bool space_index(struct space *space)
{
    if (!space->mappings.count)
        return true;
    if (space->mappings.count > UINT32_MAX / 64 || !cut_cells(space))
        return false;
    size_t node_count = 2 * space->cell_count;
    space->list_ends = calloc(node_count, sizeof *space->list_ends);
    if (!space->list_ends)
        return false;
    list_mappings(space);
    uint32_t total = 0;
    for (size_t node = 0; node < node_count; node++) {
        uint32_t size = space->list_ends[node];
        space->list_ends[node] = total;
        total += size;
    }
    space->lists = calloc(total + 1, sizeof *space->lists);
    if (space->lists)
        list_mappings(space);
    return space->lists;
}

void space_free(struct space *space)
{
    free(space->mappings.items);
    free(space->cells);
    free(space->list_ends);
    free(space->lists);
}

/* The latest of the first `visible` mappings to hold the address. `next` gets the earliest of the rest. */
static const struct mapping *find_among(const struct space *space, size_t visible, uint64_t address,
                                        struct region *region, size_t *next)
{
    *next = SIZE_MAX;
    if (!space->mappings.count)
        return NULL;
    size_t cell = cell_of(space, address);
    region->first = max_u64(region->first, space->cells[cell]);
    if (cell + 1 < space->cell_count)
        region->last = min_u64(region->last, space->cells[cell + 1] - 1);

    size_t latest = 0; /* its index plus one */
    for (size_t node = space->cell_count + cell; node; node /= 2) {
        uint32_t begin = space->list_ends[node - 1], end = space->list_ends[node], low = begin;
        for (uint32_t high = end; low < high;) {
            uint32_t middle = low + (high - low) / 2;
            if (space->lists[middle] < visible)
                low = middle + 1;
            else
                high = middle;
        }
        if (low > begin)
            latest = max_u64(latest, space->lists[low - 1] + 1);
        if (low < end)
            *next = min_u64(*next, space->lists[low]);
    }
    return latest ? &space->mappings.items[latest - 1] : NULL;
}

const struct mapping *space_find(const struct space *space, uint64_t address, uint64_t time,
                                 struct region *region)
{
    size_t next;
    const struct mapping *found =
        find_among(space, ARRAY_RANK(space->mappings, time, time), address, region, &next);
    if (next != SIZE_MAX)
        region->until = min_u64(region->until, space->mappings.items[next].time);
    if (found)
        region->from = max_u64(region->from, found->time);
    for (const struct ancestry *link = &space->ancestry; !found && link->parent;) {
        if (address < link->passed.first) {
            region->last = min_u64(region->last, link->passed.first - 1);
            link = &link->far->ancestry;
        } else if (address > link->passed.last) {
            region->first = max_u64(region->first, link->passed.last + 1);
            link = &link->far->ancestry;
        } else {
            region->first = max_u64(region->first, link->passed.first);
            region->last = min_u64(region->last, link->passed.last);
            found = find_among(link->parent, link->inherited, address, region, &next);
            link = &link->parent->ancestry;
        }
    }
    return found;
}
