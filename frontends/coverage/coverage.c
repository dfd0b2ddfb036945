#include "coverage/coverage.h"

/* How often each instruction ran, as the places at which that number changes. */
struct levels {
    struct series steps;
};

static bool find_levels(struct levels *levels, const struct series *ranges)
{
    /* The sums wrap around, and come right in the end. */
    ARRAY_EACH (range, ranges->list)
        if (!series_append(&levels->steps, range->key.a, 0, range->count) ||
            !series_append(&levels->steps, range->key.b + 1, 0, -range->count))
            return false;
    if (!series_sort(&levels->steps))
        return false;
    uint64_t level = 0;
    ARRAY_EACH (step, levels->steps.list)
        step->count = level += step->count;
    return true;
}

/* Among the instruction at `offset` and the others that start within `size` bytes of it. */
static uint64_t highest_count(const struct levels *levels, uint64_t offset, uint64_t size)
{
    const struct counter *steps = levels->steps.list.items;
    size_t next = ARRAY_RANK(levels->steps.list, key.a, offset);
    uint64_t highest = next ? steps[next - 1].count : 0;
    for (; next < levels->steps.list.count && steps[next].key.a - offset < size; next++)
        highest = max_u64(highest, steps[next].count);
    return highest;
}

static struct covered_line *line_of(struct coverage *coverage, struct source_line source)
{
    struct covered_line *line = table_find_or_add(&coverage->lines, sizeof *line,
                                                  (struct table_key){(uintptr_t)source.file, source.line});
    if (line)
        line->source = source;
    return line;
}

/* A probe that ran. */
struct hit {
    uint32_t line; /* an index */
    uint32_t copy, function;
    uint32_t statement; /* the role, then the column */
    uint64_t count;
};

enum { ROLE_SHIFT = 16 };

static int compare_hits(const void *left, const void *right)
{
    const struct hit *a = left, *b = right;
    int order = compare_u64(a->line, b->line);
    order = order ? order : compare_u64(a->statement, b->statement);
    order = order ? order : compare_u64(a->copy, b->copy);
    return order ? order : compare_u64(b->count, a->count);
}

static struct covered_function *function_of(struct coverage *coverage, const struct function_copy *copy)
{
    const uint64_t parts[] = {(uintptr_t)copy->declared.file, copy->declared.line, (uintptr_t)copy->name};
    return table_find_or_add(&coverage->functions, sizeof(struct covered_function),
                             table_key_of(parts, sizeof parts));
}

/* Adds up the sorted hits of one line, and returns where the next line's start. A line ran as often as its
 * busiest statement. */
static const struct hit *count_line(struct coverage *coverage, const struct code_map *map,
                                    const struct hit *first, const struct hit *end)
{
    struct covered_line *line = (struct covered_line *)coverage->lines.entries + first->line;
    uint64_t by_role[PROBE_STRAY + 1] = {0}, sum = 0;
    unsigned statements = 0;
    const struct hit *hit = first;
    for (; hit < end && hit->line == first->line; hit++) {
        unsigned role = hit->statement >> ROLE_SHIFT;
        bool starts_statement = hit == first || hit->statement != hit[-1].statement;
        if (role == PROBE_STRAY && line->marked_in == coverage->binary_count)
            continue;
        if (hit->function)
            function_of(coverage, &map->functions.items[hit->function - 1])->has_run_code = true;
        if (!starts_statement && hit->copy == hit[-1].copy)
            continue;
        sum = (starts_statement ? 0 : sum) + hit->count;
        by_role[role] = max_u64(by_role[role], sum);
        statements += starts_statement && role == PROBE_STATEMENT;
        line->first_statement += role == PROBE_STATEMENT && statements == 1 ? hit->count : 0;
    }
    line->count += by_role[PROBE_CODE] + by_role[PROBE_STATEMENT] + by_role[PROBE_STRAY];
    return hit;
}

/* The map's functions must have been added. */
static bool add_lines(struct coverage *coverage, const struct code_map *map, const struct levels *levels)
{
    ARRAY(struct hit) hits = {0};
    bool fits = true;
    ARRAY_EACH (probe, map->probes) {
        struct covered_line *line = line_of(coverage, probe->source);
        if (!(fits = line))
            break;
        if (probe->role == PROBE_STATEMENT)
            line->marked_in = coverage->binary_count;
        struct hit hit = {(uint32_t)(line - (struct covered_line *)coverage->lines.entries), probe->copy,
                          probe->function, (uint32_t)probe->role << ROLE_SHIFT | probe->column,
                          highest_count(levels, probe->offset, probe->size)};
        if (hit.count && !(fits = ARRAY_PUSH(hits, hit)))
            break;
    }
    ARRAY_SORT(hits, compare_hits);
    for (const struct hit *hit = hits.items; hit && hit < hits.items + hits.count;)
        hit = count_line(coverage, map, hit, hits.items + hits.count);
    free(hits.items);
    return fits;
}

/* A loop can start at a function's first instruction, and its turns are no calls. */
static uint64_t count_entries(const struct function_copy *function, const struct levels *levels,
                              const struct series *jumps)
{
    uint64_t count = function->is_part ? 0 : highest_count(levels, function->entry, 0), turns = 0;
    if (!count || function->is_inlined)
        return count;
    for (size_t i = function->entry ? ARRAY_RANK(jumps->list, key.a, function->entry - 1) : 0;
         i < jumps->list.count && jumps->list.items[i].key.a - function->entry < function->size; i++)
        turns += jumps->list.items[i].key.b == function->entry ? jumps->list.items[i].count : 0;
    return excess(count, turns);
}

static bool add_functions(struct coverage *coverage, const struct code_map *map, const struct levels *levels,
                          const struct series *jumps)
{
    ARRAY_EACH (copy, map->functions) {
        struct covered_function *function = function_of(coverage, copy);
        struct covered_line *line = line_of(coverage, copy->declared);
        if (!function || !line)
            return false;
        line->function_count += !function->name;
        function->is_inlined |= copy->is_inlined;
        function->is_lambda = copy->is_lambda;
        function->source = copy->declared;
        function->name = copy->name;
        function->last_line = (uint32_t)max_u64(function->last_line, copy->last_line);
        function->count += count_entries(copy, levels, jumps);
    }
    return true;
}

static bool add_branches(struct coverage *coverage, const struct code_map *map, const struct levels *levels,
                         const struct counts *counts)
{
    ARRAY_EACH (conditional, map->conditionals) {
        uint64_t at = conditional->offset;
        struct covered_branch branch = {.source = conditional->source,
                                        .order = (uint32_t)coverage->branches.count};
        branch.taken =
            series_count_at(&counts->series[BRANCHES], at) + series_count_at(&counts->series[CALLS], at);
        /* Where the trace breaks off at a branch, it went neither way. */
        branch.fell_through = min_u64(excess(highest_count(levels, at, 0), branch.taken),
                                      highest_count(levels, at + conditional->size, 0));
        struct covered_line *line = line_of(coverage, branch.source);
        if (!line || !ARRAY_PUSH(coverage->branches, branch))
            return false;
        line->has_run_branch |= branch.taken || branch.fell_through;
    }
    return true;
}

bool coverage_add(struct coverage *coverage, const struct code_map *map, const struct counts *counts)
{
    struct levels levels = {0};
    coverage->binary_count++;
    bool fits = find_levels(&levels, &counts->series[RANGES]) &&
                add_functions(coverage, map, &levels, &counts->series[BRANCHES]) &&
                add_lines(coverage, map, &levels) && add_branches(coverage, map, &levels, counts);
    series_free(&levels.steps);
    return fits;
}

static int compare_sources(struct source_line a, struct source_line b)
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

/* An inlined copy states one entry, and the compiler may have copied that again. GCC marks each of those as
 * a statement at the function's name. */
static void settle_function(struct covered_function *function, struct covered_line *line)
{
    if (function->is_inlined && !function->is_lambda && line->function_count == 1)
        function->count = max_u64(function->count, line->first_statement);
    /* It may have been entered before the trace began. */
    function->count = max_u64(function->count, function->has_run_code);
    line->calls += function->count;
}

/* GCC can mark a statement of an inlined function outside the code that it states for it. A function with a
 * line that ran has run, unless that line may be another's: a lambda's, or another instance's of a template.
 */
static void credit_functions_with_lines(struct coverage *coverage)
{
    struct covered_function *next = coverage->functions.entries, *function = NULL;
    struct covered_line *declaration = NULL;
    TABLE_EACH (struct covered_line, line, coverage->lines) {
        if (next && line->function_count) {
            function = line->function_count == 1 && !next->is_lambda ? next : NULL;
            declaration = line;
            next += line->function_count;
        }
        if (function && !function->count && line->count && line->source.file == function->source.file &&
            line->source.line <= function->last_line) {
            function->count = 1;
            declaration->count = max_u64(declaration->count, 1);
        }
    }
}

void coverage_finish(struct coverage *coverage)
{
    TABLE_EACH (struct covered_function, function, coverage->functions)
        settle_function(function, line_of(coverage, function->source));
    sort_table(&coverage->functions, sizeof(struct covered_function), compare_functions);
    /* As in gcov, the line that declares a function counts its calls. */
    TABLE_EACH (struct covered_line, line, coverage->lines)
        line->count = max_u64(line->count, max_u64(line->calls, line->has_run_branch));
    sort_table(&coverage->lines, sizeof(struct covered_line), compare_lines);
    credit_functions_with_lines(coverage);
    ARRAY_SORT(coverage->branches, compare_branches);
}

void coverage_free(struct coverage *coverage)
{
    table_free(&coverage->lines);
    table_free(&coverage->functions);
    free(coverage->branches.items);
    *coverage = (struct coverage){0};
}
