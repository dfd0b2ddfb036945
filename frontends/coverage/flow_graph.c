#include "coverage/flow_graph.h"

static struct flow_node *node_at(const struct flow_graph *graph, uint64_t offset)
{
    size_t rank = ARRAY_RANK(graph->nodes, offset, offset);
    return rank && graph->nodes.items[rank - 1].offset == offset ? &graph->nodes.items[rank - 1] : NULL;
}

/* A node for each row, and a further one wherever a transfer ends or leads within the row. */
static bool add_nodes(struct flow_graph *graph, const struct code_unit *unit, const struct run_counts *run)
{
    struct series cuts = {0};
    bool fits = true;
    ARRAY_EACH (transfer, unit->transfers)
        fits = fits && series_append(&cuts, transfer->offset + transfer->size, 0, 1) &&
               series_append(&cuts, transfer->target, 0, transfer->sort != TD_CODE_CALL);
    fits = fits && series_sort(&cuts);
    const struct code_row *first = unit->rows.items;
    size_t cut = 0;
    ARRAY_EACH (row, unit->rows) {
        first = first->offset == row->offset ? first : row;
        for (uint64_t at = row->offset; fits && at - row->offset < row->size; first = row + 1) {
            fits = ARRAY_PUSH(graph->nodes, (struct flow_node){.offset = at,
                                                               .count = run_counts_highest(run, at, 0),
                                                               .row = row,
                                                               .first_row = first});
            while (cut < cuts.list.count && cuts.list.items[cut].key.a <= at)
                cut++;
            at = cut < cuts.list.count ? cuts.list.items[cut].key.a : row->offset + row->size;
        }
    }
    series_free(&cuts);
    return fits;
}

static void connect(struct flow_edge *edge, struct flow_node *from, struct flow_node *to, uint64_t count)
{
    if (to && !to->starts_function) {
        *edge = (struct flow_edge){from, to, to->first_in, min_u64(count, to->count)};
        to->first_in = edge;
    }
}

static void add_edges(struct flow_graph *graph, const struct code_unit *unit, const struct run_counts *run)
{
    size_t passed = 0;
    ARRAY_EACH (node, graph->nodes) {
        uint64_t end = node->row->offset + node->row->size;
        struct flow_node *next = node != ARRAY_LAST(graph->nodes) && node[1].offset <= end ? node + 1 : NULL;
        const struct transfer *last = NULL;
        while (passed < unit->transfers.count &&
               unit->transfers.items[passed].offset < (next ? next->offset : end))
            last = &unit->transfers.items[passed++];
        node->end = last ? last->sort : TD_CODE_INSTRUCTION;
        struct branch_counts ways = {.fell_through = node->count};
        if (last && (node->end == TD_CODE_CONDITIONAL || node->end == TD_CODE_JUMP)) {
            ways = run_counts_of_branch(run, last);
            connect(&node->jumps, node, node_at(graph, last->target), ways.taken);
        }
        if (node->end != TD_CODE_JUMP && node->end != TD_CODE_RETURN)
            connect(&node->falls, node, next, ways.fell_through);
        if (node->end == TD_CODE_JUMP && !node->jumps.to)
            node->end = TD_CODE_CALL;
    }
}

bool flow_graph_make(struct flow_graph *graph, const struct code_unit *unit, const struct run_counts *run)
{
    graph->nodes.count = 0;
    if (!add_nodes(graph, unit, run))
        return false;
    ARRAY_EACH (scope, unit->scopes) {
        struct flow_node *entry = scope->caller ? NULL : node_at(graph, scope->entry);
        if (entry)
            entry->starts_function = true;
    }
    add_edges(graph, unit, run);
    return true;
}

bool flow_node_is_entered_from_outside(const struct flow_node *node)
{
    uint64_t left = node->count;
    for (const struct flow_edge *edge = node->first_in; edge; edge = edge->next_in)
        left = excess(left, edge->count);
    return left;
}
