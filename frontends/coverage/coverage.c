/* A compiler scatters a line over many places. Those that run one after the other belong to one execution of
 * it, so the highest count among them holds. Those that it copied, by inlining, unrolling or instantiating a
 * template, are executions of their own, and add up. Each place therefore has the number of its copy. */
#include "coverage/coverage.h"

#include "coverage/evidence.h"

/* A place of a line that ran. */
struct hit {
    uint32_t line, copy;
    uint32_t statement; /* of a mark: one more than its column, which tells those of one line apart */
    uint64_t count;
    const struct code_scope *scope;
};

/* The adding of one binary. */
struct adding {
    struct coverage *coverage;
    const struct code_map *map;
    struct run_counts run;
    struct evidence *evidence;
    struct flow_graph graph;
    ARRAY(struct hit) hits;
    uint32_t copies;
};

static struct covered_line *line_of(struct coverage *coverage, struct source_line source)
{
    struct covered_line *line = table_find_or_add(&coverage->lines, sizeof *line,
                                                  (struct table_key){(uintptr_t)source.file, source.line});
    if (line)
        line->source = source;
    return line;
}

static int compare_hits(const void *left, const void *right)
{
    const struct hit *a = left, *b = right;
    int order = compare_u64(a->line, b->line);
    order = order ? order : compare_u64(a->statement, b->statement);
    order = order ? order : compare_u64(a->copy, b->copy);
    return order ? order : compare_u64(b->count, a->count);
}

static struct covered_function *function_of(struct adding *adding, const struct code_scope *scope)
{
    struct source_line declared = code_map_line(adding->map, scope->declared)->source;
    const uint64_t parts[] = {(uintptr_t)declared.file, declared.line, (uintptr_t)scope->name};
    return table_find_or_add(&adding->coverage->functions, sizeof(struct covered_function),
                             table_key_of(parts, sizeof parts));
}

static bool add_hit(struct adding *adding, const struct code_unit *unit, struct hit hit)
{
    if (!hit.count || !hit.line)
        return true;
    adding->evidence[hit.line].surely_ran |= !unit->is_optimized;
    bool is_stray = unit->has_marks && !hit.statement && code_map_line(adding->map, hit.line)->has_mark;
    return is_stray || ARRAY_PUSH(adding->hits, hit);
}

/* Each scope is a copy of its code. Each mark is a copy of its statement, but for those of a macro, which
 * follow each other and all have the macro's line and column. */
static bool add_hits(struct adding *adding, const struct code_unit *unit)
{
    const struct code_scope *scopes = unit->scopes.items;
    uint32_t first_copy = ++adding->copies;
    adding->copies += (uint32_t)unit->scopes.count;
    const struct code_row *last_mark = NULL;
    bool fits = true;
    ARRAY_EACH (row, unit->rows) {
        struct hit hit = {row->line, first_copy + row->scope, 0,
                          run_counts_highest(&adding->run, row->offset, row->is_mark ? 0 : row->size),
                          &scopes[row->scope]};
        if (row->is_mark) {
            bool starts_function = last_mark && last_mark->offset < row->offset && !hit.scope->caller &&
                                   hit.scope->entry == row->offset;
            adding->copies += !last_mark || starts_function || last_mark->line != row->line ||
                              last_mark->column != row->column;
            last_mark = row;
            hit.copy = adding->copies;
            hit.statement = row->column + 1U;
        }
        fits = fits && add_hit(adding, unit, hit);
    }
    ARRAY_EACH (scope, unit->scopes)
        fits = fits && add_hit(adding, unit,
                               (struct hit){scope->called, first_copy + scope->caller, 0,
                                            run_counts_highest(&adding->run, scope->entry, 0),
                                            &scopes[scope->caller]});
    return fits;
}

static bool has_run(const struct adding *adding, const struct code_unit *unit)
{
    for (size_t first = 0, next; first < unit->rows.count; first = next) {
        const struct code_row *rows = unit->rows.items;
        uint64_t end = rows[first].offset + rows[first].size;
        for (next = first + 1; next < unit->rows.count && rows[next].offset == end; next++)
            end += rows[next].size;
        if (run_counts_highest(&adding->run, rows[first].offset, end - rows[first].offset))
            return true;
    }
    return false;
}

static bool weigh(struct adding *adding, const struct code_unit *unit)
{
    adding->coverage->ran_optimized_code |= unit->is_optimized;
    return !unit->is_optimized || (flow_graph_make(&adding->graph, unit, &adding->run) &&
                                   evidence_weigh_code(adding->evidence, adding->map, unit, &adding->graph) &&
                                   evidence_weigh_marks(adding->evidence, adding->map, unit, &adding->graph));
}

/* A loop can start at a function's first instruction, and its turns are no calls. */
static uint64_t count_entries(const struct code_scope *scope, const struct run_counts *run)
{
    const struct series *jumps = &run->counts->series[BRANCHES];
    uint64_t count = scope->is_part ? 0 : run_counts_highest(run, scope->entry, 0), turns = 0;
    if (!count || scope->caller)
        return count;
    for (size_t i = scope->entry ? ARRAY_RANK(jumps->list, key.a, scope->entry - 1) : 0;
         i < jumps->list.count && jumps->list.items[i].key.a - scope->entry < scope->size; i++)
        turns += jumps->list.items[i].key.b == scope->entry ? jumps->list.items[i].count : 0;
    return excess(count, turns);
}

static bool add_function(struct adding *adding, const struct code_unit *unit, const struct code_scope *scope)
{
    struct covered_function *function = function_of(adding, scope);
    if (!function)
        return false;
    uint64_t entries = count_entries(scope, &adding->run);
    function->is_inlined |= scope->caller != 0;
    function->is_lambda = scope->is_lambda;
    function->source = code_map_line(adding->map, scope->declared)->source;
    function->name = scope->name;
    function->last_line = (uint32_t)max_u64(function->last_line, scope->last_line);
    function->count += entries;
    function->surely_ran |= entries && !(scope->caller && unit->is_optimized);
    function->may_have_run |= adding->evidence[scope->declared].function_may_have_run;
    return true;
}

static bool add_branch(struct adding *adding, const struct transfer *transfer)
{
    struct coverage *coverage = adding->coverage;
    struct covered_branch branch = {code_map_line(adding->map, transfer->line)->source,
                                    (uint32_t)coverage->branches.count,
                                    run_counts_of_branch(&adding->run, transfer)};
    if (branch.ways.taken || branch.ways.fell_through)
        line_of(coverage, branch.source)->has_run_branch = true;
    return ARRAY_PUSH(coverage->branches, branch);
}

/* Adds up the sorted hits of one line, and returns where the next line's start. A line ran as often as its
 * busiest statement. */
static const struct hit *count_line(struct adding *adding, const struct hit *first, const struct hit *end)
{
    struct covered_line *line = line_of(adding->coverage, code_map_line(adding->map, first->line)->source);
    uint64_t of_code = 0, of_marks = 0, sum = 0;
    unsigned statements = 0;
    const struct hit *hit = first;
    for (; hit < end && hit->line == first->line; hit++) {
        if (adding->evidence[hit->line].surely_ran && is_line_of(adding->map, hit->scope, hit->line))
            function_of(adding, hit->scope)->surely_ran = true;
        bool starts_statement = hit == first || hit->statement != hit[-1].statement;
        if (!starts_statement && hit->copy == hit[-1].copy)
            continue;
        sum = (starts_statement ? 0 : sum) + hit->count;
        uint64_t *highest = hit->statement ? &of_marks : &of_code;
        *highest = max_u64(*highest, sum);
        statements += starts_statement && hit->statement;
        line->first_statement += statements == 1 ? hit->count : 0;
    }
    line->count += of_code + of_marks;
    return hit;
}

/* Every line and function is in the tables before anything looks it up, so that no look-up can fail. */
static bool add_binary(struct adding *adding)
{
    const struct code_map *map = adding->map;
    ARRAY_EACH (unit, map->units)
        if (has_run(adding, unit) && !(add_hits(adding, unit) && weigh(adding, unit)))
            return false;
    evidence_finish(adding->evidence, map);
    for (uint32_t i = 1; i < map->lines.count; i++) {
        struct covered_line *line = line_of(adding->coverage, code_map_line(map, i)->source);
        if (!line)
            return false;
        line->surely_ran |= adding->evidence[i].surely_ran;
        line->may_have_run |= adding->evidence[i].may_have_run;
    }
    ARRAY_EACH (unit, map->units) {
        ARRAY_EACH (scope, unit->scopes)
            if (scope->name && !add_function(adding, unit, scope))
                return false;
        ARRAY_EACH (transfer, unit->transfers)
            if (transfer->line && !add_branch(adding, transfer))
                return false;
    }
    ARRAY_SORT(adding->hits, compare_hits);
    for (const struct hit *hit = adding->hits.items; hit && hit < adding->hits.items + adding->hits.count;)
        hit = count_line(adding, hit, adding->hits.items + adding->hits.count);
    return true;
}

bool coverage_add(struct coverage *coverage, const struct code_map *map, const struct counts *counts)
{
    struct adding adding = {coverage, map, .evidence = calloc(map->lines.count, sizeof *adding.evidence)};
    bool fits = run_counts_make(&adding.run, counts) && adding.evidence && add_binary(&adding);
    run_counts_free(&adding.run);
    free(adding.evidence);
    free(adding.graph.nodes.items);
    free(adding.hits.items);
    return fits;
}

int compare_sources(struct source_line a, struct source_line b)
{
    return a.file != b.file ? strcmp(a.file, b.file) : compare_u64(a.line, b.line);
}

static int compare_lines(const void *left, const void *right)
{
    return compare_sources(((const struct covered_line *)left)->source,
                           ((const struct covered_line *)right)->source);
}

static int compare_functions(const void *left, const void *right)
{
    const struct covered_function *a = left, *b = right;
    int order = compare_sources(a->source, b->source);
    return order ? order : strcmp(a->name, b->name);
}

static int compare_branches(const void *left, const void *right)
{
    const struct covered_branch *a = left, *b = right;
    int order = compare_sources(a->source, b->source);
    return order ? order : compare_u64(a->order, b->order);
}

static void sort_table(struct table *table, size_t entry_size, int (*compare)(const void *, const void *))
{
    if (table->count)
        qsort(table->entries, table->count, entry_size, compare);
}

/* GCC mangles a constructor or destructor with C2 or D2, but its inlined copies with C4 or D4. */
static bool is_inlined_twin(const struct covered_function *function, const struct covered_function *twin)
{
    if (!twin->is_inlined || compare_sources(function->source, twin->source))
        return false;
    const char *a = function->name, *b = twin->name;
    while (*a && *a == *b)
        a++, b++;
    return a > function->name && strchr("CD", a[-1]) && *a == '2' && *b == '4' && !strcmp(a + 1, b + 1);
}

/* Of the sorted functions. */
static void merge_twins(struct table *functions)
{
    struct covered_function *list = functions->entries;
    size_t kept = 0;
    TABLE_EACH (const struct covered_function, function, *functions) {
        struct covered_function *last = kept ? &list[kept - 1] : NULL;
        if (!last || !is_inlined_twin(last, function)) {
            list[kept++] = *function;
            continue;
        }
        last->count += function->count;
        last->last_line = (uint32_t)max_u64(last->last_line, function->last_line);
        last->surely_ran |= function->surely_ran;
        last->is_inlined = true;
    }
    functions->count = kept;
}

/* GCC can mark a statement of an inlined function outside the code that it states for it. A function with a
 * line that ran has run, unless that line may be another's: a lambda's, or another instance's of a template.
 */
static void credit_functions_with_lines(struct coverage *coverage)
{
    struct covered_function *next = coverage->functions.entries, *function = NULL;
    TABLE_EACH (struct covered_line, line, coverage->lines) {
        if (next && line->function_count) {
            function = line->function_count == 1 && !next->is_lambda ? next : NULL;
            next += line->function_count;
        }
        if (function && line->surely_ran && line->source.file == function->source.file &&
            line->source.line <= function->last_line)
            function->surely_ran = true;
    }
}

/* Settles the count of a function and of the line that declares it. Returns whether it is to be listed. */
static bool settle_function(struct covered_function *function, struct covered_line *line)
{
    /* An inlined copy states one entry, and the compiler may have copied that again. GCC marks each of those
     * as a statement at the function's name. */
    if (function->is_inlined && !function->is_lambda && line->function_count == 1)
        function->count = max_u64(function->count, line->first_statement);
    if (!function->surely_ran && !(function->count && line->surely_ran)) {
        function->may_have_run |= function->count != 0;
        line->may_have_run |= function->may_have_run;
        return !function->may_have_run;
    }
    /* It may have been entered before the trace began. */
    function->count = max_u64(function->count, 1);
    /* As in gcov, the line that declares a function counts its calls. */
    line->calls += function->count;
    return true;
}

/* Returns whether it is to be listed. */
static bool settle_line(struct covered_line *line)
{
    if (!line->surely_ran && !line->calls)
        return !line->count && !line->may_have_run && !line->has_run_branch;
    line->count = max_u64(line->count, max_u64(line->calls, 1));
    return true;
}

void coverage_finish(struct coverage *coverage)
{
    sort_table(&coverage->functions, sizeof(struct covered_function), compare_functions);
    merge_twins(&coverage->functions);
    TABLE_EACH (struct covered_function, function, coverage->functions)
        line_of(coverage, function->source)->function_count++;
    sort_table(&coverage->lines, sizeof(struct covered_line), compare_lines);
    ARRAY_SORT(coverage->branches, compare_branches);
    credit_functions_with_lines(coverage);

    struct covered_function *functions = coverage->functions.entries;
    struct covered_line *lines = coverage->lines.entries;
    size_t function = 0, kept_functions = 0, kept_lines = 0;
    TABLE_EACH (struct covered_line, line, coverage->lines) {
        size_t kept_before = kept_functions;
        for (uint32_t i = 0; i < line->function_count; i++, function++)
            if (settle_function(&functions[function], line))
                functions[kept_functions++] = functions[function];
        /* genhtml needs the line of each function. */
        if (settle_line(line))
            lines[kept_lines++] = *line;
        else
            kept_functions = kept_before;
    }
    coverage->functions.count = kept_functions;
    coverage->lines.count = kept_lines;
}

void coverage_free(struct coverage *coverage)
{
    table_free(&coverage->lines);
    table_free(&coverage->functions);
    free(coverage->branches.items);
    *coverage = (struct coverage){0};
}
