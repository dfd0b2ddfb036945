#include "coverage/tracefile.h"

#include <inttypes.h>

/* What is left to write of each sorted list. */
struct writing {
    struct console *console;
    const struct covered_line *line, *lines_end;
    const struct covered_function *function, *functions_end;
    const struct covered_branch *branch, *branches_end;
    struct table first_lines; /* of each name in each file */
};

struct first_line {
    struct table_key key;
    uint32_t line;
};

static struct table_key name_key(const struct covered_function *function)
{
    return (struct table_key){(uintptr_t)function->source.file, (uintptr_t)function->name};
}

/* genhtml 1.16 ends a name at a comma, and both versions need it to be unique in its file. Overloads that are
 * not mangled, as GCC's static functions are not, therefore get their line. */
static void write_name(struct writing *writing, const struct covered_function *function)
{
    for (const char *part = function->name; *part;) {
        struct td_text text = {part, (uint32_t)strcspn(part, ","), 0};
        console_print_name(writing->console, &text);
        part += text.size;
        if (*part == ',')
            console_print(writing->console, "\\x%02x", *part++);
    }
    const struct first_line *first = table_find(&writing->first_lines, sizeof *first, name_key(function));
    if (first->line != function->source.line)
        console_print(writing->console, "@%" PRIu32, function->source.line);
    console_print(writing->console, "\n");
}

/* genhtml 2 looks for lambdas only in files that it knows to be C or C++. */
static bool may_have_lambdas(const char *file)
{
    static const char *const endings[] = {".c",   ".h",  ".i",   ".C",  ".H",   ".I",  ".icc",
                                          ".cpp", ".cc", ".cxx", ".hh", ".hpp", ".hxx"};
    const char *ending = strrchr(file, '.');
    for (size_t i = 0; ending && i < COUNT_OF(endings); i++)
        if (!strcmp(ending, endings[i]))
            return true;
    return false;
}

/* genhtml 2 takes each function but a lambda to reach to the next, and refuses a file in which one that did
 * not run has a line that did. So where a line ran in a function that is not known, a nameless one is put in.
 * Returns how many were. */
static size_t write_unknown_functions(struct writing *writing, const char *file)
{
    const struct covered_function *function = writing->function;
    size_t count = 0;
    bool is_in_idle_function = false;
    for (const struct covered_line *line = writing->line;
         line < writing->lines_end && line->source.file == file; line++) {
        bool starts_function = false, has_run = false;
        for (; function < writing->functions_end && !compare_sources(function->source, line->source);
             function++) {
            starts_function |= !function->is_lambda || !may_have_lambdas(file);
            has_run |= function->count != 0;
        }
        is_in_idle_function = starts_function ? !has_run : is_in_idle_function;
        if (is_in_idle_function && line->count) {
            uint32_t at = line->source.line;
            console_print(writing->console,
                          "FN:%" PRIu32 ",[unknown]@%" PRIu32 "\nFNDA:1,[unknown]@%" PRIu32 "\n", at, at, at);
            is_in_idle_function = false;
            count++;
        }
    }
    return count;
}

static bool write_functions(struct writing *writing, const char *file)
{
    const struct covered_function *start = writing->function, *end = start;
    for (; end < writing->functions_end && end->source.file == file; end++) {
        struct first_line *first = table_find_or_add(&writing->first_lines, sizeof *first, name_key(end));
        if (!first)
            return false;
        first->line = first->line ? first->line : end->source.line;
        console_print(writing->console, "FN:%" PRIu32 ",", end->source.line);
        write_name(writing, end);
    }
    size_t unknown = write_unknown_functions(writing, file), run = unknown;
    for (; writing->function < end; writing->function++) {
        console_print(writing->console, "FNDA:%" PRIu64 ",", writing->function->count);
        write_name(writing, writing->function);
        run += writing->function->count != 0;
    }
    console_print(writing->console, "FNF:%zu\nFNH:%zu\n", (size_t)(end - start) + unknown, run);
    return true;
}

struct tally {
    size_t found, hit;
};

/* genhtml 2 rejects a file in which a line ran and none of its branches did, so those stay as comments. */
static void write_branches(struct writing *writing, const struct covered_line *line, struct tally *tally)
{
    bool counts = line->has_run_branch || !line->count;
    /* Branches are left out with their lines. */
    while (writing->branch < writing->branches_end &&
           compare_sources(writing->branch->source, line->source) < 0)
        writing->branch++;
    for (unsigned block = 0;
         writing->branch < writing->branches_end && writing->branch->source.file == line->source.file &&
         writing->branch->source.line == line->source.line;
         writing->branch++, block++) {
        const uint64_t ways[] = {writing->branch->ways.fell_through, writing->branch->ways.taken};
        for (unsigned way = 0; way < COUNT_OF(ways); way++) {
            if (ways[0] || ways[1])
                console_print(writing->console, "BRDA:%" PRIu32 ",%u,%u,%" PRIu64 "\n", line->source.line,
                              block, way, ways[way]);
            else
                console_print(writing->console, "%sBRDA:%" PRIu32 ",%u,%u,-\n", counts ? "" : "#",
                              line->source.line, block, way);
            tally->found += counts;
            tally->hit += ways[way] != 0;
        }
    }
}

static bool write_file(struct writing *writing)
{
    struct console *console = writing->console;
    const char *file = writing->line->source.file;
    struct td_text path = td_text_make(file, strlen(file));
    console_print(console, "TN:\nSF:");
    console_print_name(console, &path);
    console_print(console, "\n");
    if (!write_functions(writing, file))
        return false;
    struct tally branches = {0}, lines = {0};
    const struct covered_line *end = writing->line;
    for (; end < writing->lines_end && end->source.file == file; end++)
        write_branches(writing, end, &branches);
    console_print(console, "BRF:%zu\nBRH:%zu\n", branches.found, branches.hit);
    for (; writing->line < end; writing->line++, lines.found++) {
        console_print(console, "DA:%" PRIu32 ",%" PRIu64 "\n", writing->line->source.line,
                      writing->line->count);
        lines.hit += writing->line->count != 0;
    }
    console_print(console, "LF:%zu\nLH:%zu\nend_of_record\n", lines.found, lines.hit);
    return true;
}

bool write_tracefile(struct console *console, const struct coverage *coverage, const char *caveat)
{
    struct writing writing = {.console = console,
                              .line = coverage->lines.entries,
                              .function = coverage->functions.entries,
                              .branch = coverage->branches.items};
    writing.lines_end = writing.line ? writing.line + coverage->lines.count : NULL;
    writing.functions_end = writing.function ? writing.function + coverage->functions.count : NULL;
    writing.branches_end = writing.branch ? writing.branch + coverage->branches.count : NULL;
    if (caveat)
        console_print(console, "# %s\n", caveat);
    if (coverage->ran_optimized_code)
        console_print(console, "# %s\n", OPTIMIZED_CAVEAT);
    bool fits = true;
    while (fits && writing.line < writing.lines_end)
        fits = write_file(&writing);
    table_free(&writing.first_lines);
    return fits;
}
