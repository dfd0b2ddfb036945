#include "core/execution/graph.h"

struct entry {
    struct table_key key;
    void *step;
};

/* With its share of the table's slots, and of its room to grow. */
enum { ENTRY_COST = 2 * sizeof(struct entry) };

void *graph_allocate(struct graph *graph, size_t size)
{
    graph->size += size;
    return arena_alloc(&graph->arena, size);
}

static struct table_key block_key(const struct code_region *region, uint64_t address, uint32_t variant)
{
    return (struct table_key){address, (uint64_t)region->id << 32 | variant};
}

static struct block **link_to(const struct graph *graph, uint64_t address)
{
    struct block *before = graph->last_found;
    return before ? &before->successors[address != block_end(before)] : NULL;
}

static struct block *arrive(struct graph *graph, struct block **link, struct block *block)
{
    if (link)
        *link = block;
    return graph->last_found = block;
}

struct block *graph_find_block(struct graph *graph, const struct code_region *region, uint64_t address,
                               uint32_t variant)
{
    struct block **link = link_to(graph, address), *linked = link ? *link : NULL;
    if (linked && linked->is.address == address && linked->is.variant == variant &&
        linked->step.regions[0] == region)
        return graph->last_found = linked;
    struct entry *entry = table_find(&graph->blocks, sizeof *entry, block_key(region, address, variant));
    return entry ? arrive(graph, link, entry->step) : NULL;
}

struct block *graph_add_block(struct graph *graph, struct code_region *const regions[2],
                              const struct block_shape *shape, const uint8_t *sizes)
{
    size_t size_count = isa_has_one_size(shape->isa) ? 0 : shape->count;
    struct block *block = graph_allocate(graph, sizeof *block + size_count);
    struct entry *entry = block ? table_find_or_add(&graph->blocks, sizeof *entry,
                                                    block_key(regions[0], shape->address, shape->variant))
                                : NULL;
    if (!entry)
        return NULL;
    graph->size += ENTRY_COST;
    memcpy(block->step.regions, regions, sizeof block->step.regions);
    block->is = *shape;
    if (size_count)
        memcpy(block->sizes, sizes, size_count);
    entry->step = block;
    return arrive(graph, link_to(graph, shape->address), block);
}

static bool is_branch(const struct branch *branch, struct code_region *const regions[2],
                      const struct branch_shape *shape)
{
    return branch && branch->is.from == shape->from && branch->is.to == shape->to &&
           branch->is.kind == shape->kind && branch->is.exception == shape->exception &&
           branch->is.size == shape->size && branch->step.regions[0] == regions[0] &&
           branch->step.regions[1] == regions[1];
}

static struct branch *add_branch(struct graph *graph, struct code_region *const regions[2],
                                 const struct branch_shape *shape)
{
    struct branch *branch = graph_allocate(graph, sizeof *branch);
    if (branch)
        *branch = (struct branch){{0, {regions[0], regions[1]}, NULL, true}, *shape, NULL};
    return branch;
}

static uint64_t scatter(const struct code_region *region, uint64_t sort)
{
    return ((region ? region->id : 0) + (sort << 32)) * 0x9e3779b97f4a7c15;
}

struct branch *graph_branch(struct graph *graph, struct block *before, struct code_region *const regions[2],
                            const struct branch_shape *shape)
{
    /* Most blocks only ever leave by one branch, which then needs no place in the table. */
    if (before && !before->branch)
        return before->branch = add_branch(graph, regions, shape);
    if (before && is_branch(before->branch, regions, shape))
        return before->branch;
    struct entry *entry =
        table_find_or_add(&graph->branches, sizeof *entry,
                          (struct table_key){shape->from ^ scatter(regions[0], shape->kind),
                                             shape->to ^ scatter(regions[1], shape->exception)});
    if (entry && !is_branch(entry->step, regions, shape)) {
        graph->size += ENTRY_COST;
        entry->step = add_branch(graph, regions, shape);
    }
    return entry ? entry->step : NULL;
}

void graph_free(struct graph *graph)
{
    table_free(&graph->blocks);
    table_free(&graph->branches);
    arena_free(&graph->arena);
    *graph = (struct graph){0};
}
