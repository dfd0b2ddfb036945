/* The evidence of GCC's marks. A mark that was passed can still be false in two ways. When two branches of a
 * function end in equal code, GCC keeps one, with its marks, and makes the other jump into it. And the mark
 * of a statement that has no code can slide to the address at which its branch joins another.
 *
 * Both show in how control came to the mark. A statement is reached from the last one above it that is
 * indented no further, or from one that lies between the two. So if the code has such a way in, and only
 * other ways were taken, the mark is in doubt, as are those that follow it until the indentation ends. So is
 * the zero of the statement above, as the other explanation is that the compiler jumped past it. */
#include "coverage/evidence.h"

enum { MOST_STEPS = 256, MOST_PASSES = 16 };

/* A mark from which control can come to another, with no mark of the same function between. */
struct predecessor {
    const struct code_row *mark;
    bool was_taken;
};

struct step {
    const struct flow_node *node;
    const struct code_row *end; /* its rows before this one are to be searched */
    bool was_taken;             /* control did go from here to the mark */
    bool is_direct;             /* and passed no other function's marks */
};

/* Of a mark that was passed. */
struct verdict {
    uint32_t first_support, support_count; /* the marks that vouch for it, unless they are in doubt */
    uint16_t doubt;                        /* 0, or one more than the indentation of the code in doubt */
    bool was_passed;
};

struct weighing {
    struct evidence *lines;
    const struct code_map *map;
    const struct code_unit *unit;
    const struct flow_graph *graph;
    struct verdict *verdicts; /* for each row */
    const struct code_row *
        *visits;              /* two for each node: the mark whose search last came there, by `was_taken` */
    ARRAY(uint32_t) supports; /* rows */
    struct predecessor predecessors[MOST_STEPS];
    size_t predecessor_count;
};

static const struct map_line *line_of(const struct weighing *weighing, const struct code_row *row)
{
    return code_map_line(weighing->map, row->line);
}

/* Searches backwards. False if control also came straight from outside the graph, and so needs no support. */
static bool find_predecessors(struct weighing *weighing, const struct flow_node *node,
                              const struct code_row *mark)
{
    const struct map_line *line = line_of(weighing, mark);
    struct step steps[MOST_STEPS];
    size_t count = 0;
    steps[count++] = (struct step){node, mark, true, true};
    weighing->predecessor_count = 0;
    for (struct step *step = steps; step < steps + count; step++) {
        const struct code_row *found = NULL;
        for (const struct code_row *row = step->end;
             !found && row > step->node->first_row && step->end - row < MOST_STEPS;) {
            const struct map_line *other = line_of(weighing, --row);
            if (row->is_mark && other->function == line->function && other->source.file == line->source.file)
                found = row;
            step->is_direct &= !row->is_mark;
        }
        if (found) {
            weighing->predecessors[weighing->predecessor_count++] =
                (struct predecessor){found, step->was_taken};
            /* Where two ends were merged, the first marks of both can be at the join. */
            if (step > steps || !node->first_in || !node->first_in->next_in)
                continue;
        }
        if (step->was_taken && step->is_direct && flow_node_is_entered_from_outside(step->node))
            return false;
        for (const struct flow_edge *edge = step->node->first_in; edge && count < MOST_STEPS;
             edge = edge->next_in) {
            bool was_taken = step->was_taken && edge->count;
            const struct code_row **visit =
                &weighing->visits[2 * (edge->from - weighing->graph->nodes.items) + was_taken];
            if (*visit != mark)
                steps[count++] = (struct step){edge->from, edge->from->row + 1, was_taken, step->is_direct};
            *visit = mark;
        }
    }
    return true;
}

static bool add_support(struct weighing *weighing, struct verdict *verdict, const struct code_row *mark)
{
    verdict->support_count++;
    return ARRAY_PUSH(weighing->supports, (uint32_t)(mark - weighing->unit->rows.items));
}

/* Where a jump table leads, the marks of the case's first statement can follow that of the `break` above. */
static bool may_end_previous_case(const struct weighing *weighing, const struct flow_node *node,
                                  const struct code_row *mark)
{
    if (node->starts_function || !flow_node_is_entered_from_outside(node) ||
        mark->line != node->first_row->line)
        return false;
    for (const struct code_row *row = mark; row <= node->row && row - mark < MOST_STEPS; row++)
        if (row->is_mark && row->line != mark->line)
            return line_of(weighing, row)->function == line_of(weighing, mark)->function;
    return false;
}

static bool weigh_mark(struct weighing *weighing, const struct flow_node *node, const struct code_row *mark)
{
    const struct map_line *line = line_of(weighing, mark);
    struct verdict *verdict = &weighing->verdicts[mark - weighing->unit->rows.items];
    *verdict = (struct verdict){.first_support = (uint32_t)weighing->supports.count,
                                .was_passed = !may_end_previous_case(weighing, node, mark)};
    /* An inlined function opens with a mark at its name, which follows that of the call. */
    if (line->declares_function)
        return mark == node->first_row || add_support(weighing, verdict, mark - 1);
    if (!find_predecessors(weighing, node, mark))
        return true;

    const struct predecessor *first = weighing->predecessors, *end = first + weighing->predecessor_count;
    uint32_t expected = 0, expected_number = 0;
    bool is_join = false;
    for (const struct predecessor *each = first; each < end; each++) {
        const struct map_line *from = line_of(weighing, each->mark);
        is_join |= each->mark->line != first->mark->line;
        if (from->source.line > expected_number && from->source.line <= line->source.line &&
            from->indent <= line->indent) {
            expected = each->mark->line;
            expected_number = from->source.line;
        }
    }
    for (const struct predecessor *each = first; each < end; each++) {
        const struct map_line *from = line_of(weighing, each->mark);
        bool is_in_order = from->source.line >= expected_number && from->source.line <= line->source.line;
        if (each->was_taken && each->mark != mark && (is_in_order || !is_join || from->declares_function) &&
            !add_support(weighing, verdict, each->mark))
            return false;
    }
    if (!verdict->support_count) {
        verdict->doubt = (uint16_t)min_u64(line->indent + 1U, UINT16_MAX);
        weighing->lines[expected].may_have_run = true;
    }
    return true;
}

/* Passes doubt on to the marks that have no other support. Returns whether there were any. */
static bool spread_doubt(struct weighing *weighing)
{
    bool has_spread = false;
    for (size_t i = 0; i < weighing->unit->rows.count; i++) {
        struct verdict *verdict = &weighing->verdicts[i];
        if (verdict->doubt || !verdict->support_count)
            continue;
        const struct map_line *line = line_of(weighing, &weighing->unit->rows.items[i]);
        uint16_t least = UINT16_MAX;
        for (uint32_t k = 0; k < verdict->support_count; k++) {
            uint16_t doubt = weighing->verdicts[weighing->supports.items[verdict->first_support + k]].doubt;
            bool reaches = line->declares_function || doubt <= line->indent + 1;
            least = (uint16_t)min_u64(least, reaches ? doubt : 0);
        }
        /* All of an inlined function is in doubt if its call is. */
        verdict->doubt = least && line->declares_function ? 1 : least;
        has_spread |= least != 0;
    }
    return has_spread;
}

bool evidence_weigh_marks(struct evidence *lines, const struct code_map *map, const struct code_unit *unit,
                          const struct flow_graph *graph)
{
    struct weighing weighing = {lines,
                                map,
                                unit,
                                graph,
                                .verdicts = calloc(unit->rows.count, sizeof *weighing.verdicts),
                                .visits = calloc(2 * graph->nodes.count + 1, sizeof(struct code_row *))};
    bool fits = weighing.verdicts && weighing.visits;
    ARRAY_EACH (node, graph->nodes)
        for (const struct code_row *row = node->first_row; fits && node->count && row <= node->row; row++)
            fits = !row->is_mark || weigh_mark(&weighing, node, row);
    for (int pass = 0; fits && pass < MOST_PASSES && spread_doubt(&weighing);)
        pass++;
    for (size_t i = 0; fits && i < unit->rows.count; i++)
        lines[unit->rows.items[i].line].surely_ran |=
            weighing.verdicts[i].was_passed && !weighing.verdicts[i].doubt;
    free(weighing.verdicts);
    free(weighing.visits);
    free(weighing.supports.items);
    return fits;
}
