/* The evidence of instructions. It is gathered for each line within each scope, where the code of an inlined
 * call counts for the line that makes the call too. */
#include "coverage/evidence.h"

enum { MOST_STEPS = 32 }; /* the nodes that one search passes */

enum finding {
    RAN = 1 << 0,
    RAN_TRANSFER = 1 << 1,  /* a call, return or conditional branch ran, and those are never hoisted */
    RAN_IN_PLACE = 1 << 2,  /* other code ran, and does not look hoisted */
    RAN_IN_PART = 1 << 3,   /* what ran may be only the start or the end that it shares with another line */
    IDLE_IN_PLACE = 1 << 4, /* code did not run, and does not look sunk */
    BYPASSED = 1 << 5,      /* code did not run, but another copy of it may have done its work */
};

struct line_in_scope {
    struct table_key key; /* the scope and the line */
    unsigned findings;
};

struct weighing {
    struct evidence *lines;
    const struct code_map *map;
    const struct code_unit *unit;
    unsigned *scopes; /* the findings of each, with what was inlined into it */
    struct table lines_in_scopes;
};

/* Whether the lines of both nodes are in one function and in this order. */
static bool is_above(const struct weighing *weighing, const struct flow_node *a, const struct flow_node *b)
{
    struct source_line first = code_map_line(weighing->map, a->row->line)->source,
                       second = code_map_line(weighing->map, b->row->line)->source;
    return a->row->scope == b->row->scope && first.file == second.file && first.line < second.line;
}

/* Code that leads straight to the branch of an earlier line may have been moved there from behind it. */
static bool looks_hoisted(const struct weighing *weighing, const struct flow_node *node)
{
    const struct flow_node *last = node;
    for (int steps = 0; steps < MOST_STEPS && last->end == TD_CODE_INSTRUCTION && last->falls.to; steps++)
        last = last->falls.to;
    return last->end == TD_CODE_CONDITIONAL && is_above(weighing, last, node);
}

/* Code that did not run because of the branch of a later line may have been moved to where it is needed. */
static bool looks_sunk(const struct weighing *weighing, const struct flow_node *node)
{
    const struct flow_node *guard = node;
    for (int steps = 0; steps < MOST_STEPS && !guard->count && guard->first_in; steps++)
        guard = guard->first_in->from;
    return guard->count && is_above(weighing, node, guard);
}

/* Whether a line was entered in the middle, past code of its own. Padding, which nothing leads to, is none.
 */
static bool is_joined_midway(const struct flow_node *node)
{
    for (const struct flow_edge *edge = node->first_in; edge; edge = edge->next_in) {
        const struct flow_node *from = edge->from;
        if (!from->count && from->first_in && from->row->line == node->row->line)
            return true;
    }
    return false;
}

/* Where the compiler knows how a branch will go, it jumps straight to where that leads. */
static bool may_be_jumped_past(const struct flow_node *node)
{
    return !node->count && node->end == TD_CODE_CONDITIONAL &&
           ((node->falls.to && node->falls.to->count) || (node->jumps.to && node->jumps.to->count));
}

static unsigned examine(const struct weighing *weighing, const struct flow_node *node)
{
    if (!node->count)
        return (looks_sunk(weighing, node) ? 0 : IDLE_IN_PLACE) |
               (node->end == TD_CODE_CALL ? RAN_IN_PART : 0) |
               (node->end == TD_CODE_RETURN || may_be_jumped_past(node) ? BYPASSED : 0);
    if (node->end != TD_CODE_INSTRUCTION && node->end != TD_CODE_JUMP)
        return RAN | RAN_TRANSFER;
    return RAN | (looks_hoisted(weighing, node) ? 0 : RAN_IN_PLACE) |
           (is_joined_midway(node) ? RAN_IN_PART : 0);
}

static bool note(struct weighing *weighing, uint32_t scope, uint32_t line, unsigned findings)
{
    struct line_in_scope *entry =
        table_find_or_add(&weighing->lines_in_scopes, sizeof *entry, (struct table_key){scope, line});
    if (entry)
        entry->findings |= findings;
    weighing->scopes[scope] |= findings;
    return entry;
}

/* Whether a node has the first branch of its scope. */
static bool opens_scope(const struct flow_node *node)
{
    uint32_t scope = node->row->scope;
    for (int steps = 0; steps < MOST_STEPS && node->first_in; steps++) {
        node = node->first_in->from;
        if (node->row->scope != scope || node->end != TD_CODE_INSTRUCTION)
            break;
    }
    return node->row->scope != scope;
}

static bool gather(struct weighing *weighing, const struct flow_graph *graph)
{
    const struct code_scope *scopes = weighing->unit->scopes.items;
    ARRAY_EACH (node, graph->nodes) {
        if (!note(weighing, node->row->scope, node->row->line, examine(weighing, node)))
            return false;
        const struct code_scope *scope = &scopes[node->row->scope];
        /* Then all that ran of an inlined function may have been that branch. */
        if (scope->caller && may_be_jumped_past(node) && opens_scope(node))
            weighing->lines[scope->declared].function_may_have_run = true;
    }
    for (size_t i = weighing->unit->scopes.count; --i;) {
        const struct code_scope *scope = &scopes[i];
        struct evidence *declared = &weighing->lines[scope->declared];
        if (scope->caller && !note(weighing, scope->caller, scope->called, weighing->scopes[i]))
            return false;
        declared->run_copies += weighing->scopes[i] & RAN && !scope->is_part;
        declared->function_may_have_run |=
            scope->has_inlined_copies &&
            !code_map_line(weighing->map, scope->declared)->declares_inlined_copy;
    }
    return true;
}

static void conclude(struct weighing *weighing, const struct line_in_scope *entry)
{
    const struct code_scope *scope = &weighing->unit->scopes.items[entry->key.a];
    struct evidence *line = &weighing->lines[entry->key.b];
    unsigned findings = entry->findings;
    if (is_line_of(weighing->map, scope, (uint32_t)entry->key.b))
        line->owner = scope->declared;
    if (!(weighing->scopes[entry->key.a] & RAN))
        return;
    line->run_copies_with_code++;
    line->may_have_run |= findings & (RAN | BYPASSED) || !(findings & IDLE_IN_PLACE);
    if (code_map_line(weighing->map, (uint32_t)entry->key.b)->has_mark)
        return;
    /* GCC leaves a statement without its mark when it has moved or merged all of the statement's code. */
    bool lost_mark = weighing->unit->has_marks;
    line->may_have_run |= lost_mark;
    line->surely_ran |=
        findings & RAN_TRANSFER || (!lost_mark && findings & RAN_IN_PLACE && !(findings & RAN_IN_PART));
}

bool evidence_weigh_code(struct evidence *lines, const struct code_map *map, const struct code_unit *unit,
                         const struct flow_graph *graph)
{
    struct weighing weighing = {lines, map, unit, .scopes = calloc(unit->scopes.count, sizeof(unsigned))};
    bool fits = weighing.scopes && gather(&weighing, graph);
    TABLE_EACH (const struct line_in_scope, entry, weighing.lines_in_scopes)
        conclude(&weighing, entry);
    table_free(&weighing.lines_in_scopes);
    free(weighing.scopes);
    return fits;
}

void evidence_finish(struct evidence *lines, const struct code_map *map)
{
    for (uint32_t i = 1; i < map->lines.count; i++) {
        const struct map_line *line = code_map_line(map, i);
        const struct evidence *function = &lines[line->function];
        bool function_ran = function->run_copies || function->surely_ran;
        bool is_folded_in_a_copy =
            lines[i].owner && lines[i].run_copies_with_code < lines[lines[i].owner].run_copies;
        lines[i].may_have_run |= is_folded_in_a_copy;
        if (line->function)
            lines[i].may_have_run |= function_ran
                                         ? line->has_mark && !line->has_code && !line->declares_function
                                         : function->function_may_have_run;
    }
}
