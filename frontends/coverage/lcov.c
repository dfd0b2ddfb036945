/* --profile lcov: the counts of traced flow, laid over each binary's lines. */
#include "coverage/tracefile.h"
#include "profile/binaries.h"
#include "profile/gather.h"
#include "profile/kinds.h"

#include <inttypes.h>

struct mapped_binary {
    struct table_key key; /* the binary's */
    struct code_map map;
};

struct lcov {
    const struct options *options;
    struct gathering gathering;
    struct binaries binaries;
    struct table maps;
    struct name_pool names;
    bool has_snapshots, ran_optimized_code;
};

static void *create(const struct options *options)
{
    struct lcov *lcov = calloc(1, sizeof *lcov);
    if (lcov)
        lcov->options = options;
    else
        complain("out of memory");
    return lcov;
}

/* What ran after the last snapshot is missing, with no gap to show it. */
static bool is_of_snapshots(const struct td_reader *reader)
{
    const struct td_setting *setting;
    for (size_t i = 0; (setting = td_reader_setting(reader, i)); i++)
        if (setting->number && (!strcmp(setting->key, "snapshot") || !strcmp(setting->key, "snapshot_mode")))
            return true;
    return false;
}

static bool begin(void *report, struct td_reader *reader, struct td_selection *selection,
                  struct td_sink *sink)
{
    struct lcov *lcov = report;
    struct td_format format;
    if (td_reader_format(reader, &format) && !(format.levels & TD_LEVEL_INSN)) {
        complain("%s does not trace every instruction, so it cannot say what did not run; --top=line shows "
                 "the lines that it saw",
                 format.title);
        return false;
    }
    lcov->has_snapshots |= is_of_snapshots(reader);
    selection->levels |= TD_LEVEL_RANGE | TD_LEVEL_BRANCH;
    selection->flags |= TD_SELECT_SUMS;
    bool fits = gathering_begin(&lcov->gathering, reader, BIT(RETIRED), sink);
    lcov->gathering.sets_calls_apart = true;
    if (!fits)
        complain("out of memory");
    return fits;
}

/* A binary's debug information is read once, while the first recording that ran it is open. */
static bool add_binary(struct lcov *lcov, struct image_counts *part)
{
    struct binary *binary = binaries_add(&lcov->binaries, part->image, lcov->options->binary);
    if (!binary || !counts_sort(&part->counts))
        return false;
    binary->weight += part->weight;
    counts_convert(&part->counts, part->image, code_map_place);
    if (!counts_take(&binary->counts, &part->counts))
        return false;
    if (!part->weight || !binary->is_named ||
        table_find(&lcov->maps, sizeof(struct mapped_binary), binary->key))
        return true;
    struct mapped_binary *mapped = table_add(&lcov->maps, sizeof *mapped, binary->key);
    return mapped && code_map_read(&mapped->map, part->image, &lcov->names);
}

static bool end(void *report, struct td_reader *reader)
{
    (void)reader;
    struct lcov *lcov = report;
    bool fits = !lcov->gathering.exhausted;
    TABLE_EACH (struct image_counts, part, lcov->gathering.images)
        fits = fits && add_binary(lcov, part);
    gathering_free(&lcov->gathering);
    return fits;
}

/* NULL if the binary has no lines. */
static const struct code_map *map_of(const struct lcov *lcov, const struct binary *binary)
{
    const struct mapped_binary *mapped = table_find(&lcov->maps, sizeof *mapped, binary->key);
    return mapped && mapped->map.lines.count > 1 ? &mapped->map : NULL;
}

/* Why code may have run and yet have a count of 0, or NULL. */
static const char *find_caveat(const struct lcov *lcov, const struct basis *basis)
{
    const struct td_selection *selection = &lcov->options->selection;
#define CAVEAT(reason) "a count of 0 may be false, since " reason
    bool is_lost = basis->lost_records, is_filtered = false;
    for (size_t cause = 0; cause < TD_GAP_COUNT; cause++)
        is_lost |= basis->losses[cause].gaps != 0;
    /* A privilege level that was left out takes whole binaries with it. */
    TABLE_EACH (const struct basis_filter, entry, basis->filters)
        is_filtered |= strncmp(entry->filter.name, "exclude_", strlen("exclude_")) != 0;
    bool is_sliced = selection->cpus.count || selection->pids.count || selection->tids.count ||
                     selection->ids.count || selection->times.count || selection->offsets.count ||
                     selection->tail || selection->where;
    return is_lost                               ? CAVEAT("trace was lost")
           : basis->errors || basis->file_errors ? CAVEAT("some trace was not decoded")
           : lcov->has_snapshots                 ? CAVEAT("only snapshots were recorded")
           : is_filtered                         ? CAVEAT("the recording was filtered")
           : is_sliced                           ? CAVEAT("only a slice of the trace was counted")
                                                 : NULL;
#undef CAVEAT
}

static int compare_names(const void *left, const void *right)
{
    const struct binary *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : memcmp(&a->key, &b->key, sizeof a->key);
}

/* Moves those with lines to the front, and returns how many they are. They go by name, so that branches are
 * numbered alike whatever ran. */
static size_t keep_those_with_lines(struct lcov *lcov, size_t chosen)
{
    struct binary *list = lcov->binaries.table.entries;
    qsort(list, chosen, sizeof *list, compare_names);
    size_t kept = 0;
    for (size_t i = 0; i < chosen; i++) {
        struct binary binary = list[i];
        const struct code_map *map = map_of(lcov, &binary);
        if (!map) {
            complain("no coverage of %s, which has no line tables: build it with -g, or give its debug file "
                     "with --symdir DIR",
                     binary.name);
            continue;
        }
        if (map->unread_bytes)
            complain("the branches in %" PRIu64 " byte%s of %s are left out: %s", map->unread_bytes,
                     plural(map->unread_bytes), binary.name,
                     td_disassembler_version() ? "the disassembler cannot read that code"
                                               : "this build has no disassembler to find them");
        list[i] = list[kept];
        list[kept++] = binary;
    }
    return kept;
}

/* Two builds may be of different sources, whose line numbers do not go together. */
static bool has_two_builds(const struct binary *list, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (strcmp(list[i - 1].name, list[i].name) == 0) {
            complain(
                "two builds of %s ran, and their lines may differ: choose one with --binary BUILD-ID, or "
                "write a file for each binary with -o DIR/",
                list[i].name);
            return true;
        }
    }
    return false;
}

static bool write_sum(struct lcov *lcov, struct binary *list, size_t count, const char *caveat,
                      struct console *console)
{
    struct coverage coverage = {0};
    bool fits = true;
    for (struct binary *binary = list; fits && binary < list + count; binary++)
        fits = counts_sort(&binary->counts) && coverage_add(&coverage, map_of(lcov, binary), &binary->counts);
    if (fits)
        coverage_finish(&coverage);
    if (coverage.ran_optimized_code && !lcov->ran_optimized_code)
        complain("%s", OPTIMIZED_CAVEAT);
    lcov->ran_optimized_code |= coverage.ran_optimized_code;
    fits = fits && write_tracefile(console, &coverage, caveat);
    coverage_free(&coverage);
    return fits;
}

static bool write_each(struct lcov *lcov, size_t count, const char *caveat, struct console *console)
{
    struct binary *list = lcov->binaries.table.entries;
    bool fits = binaries_name_files(&lcov->binaries, count);
    for (size_t i = 0; fits && i < count; i++) {
        const char *path =
            arena_format(&lcov->binaries.arena, "%s/%s.lcov", lcov->options->output, list[i].file_name);
        if (path)
            console_switch_file(console, path);
        fits = path && write_sum(lcov, &list[i], 1, caveat, console);
    }
    return fits;
}

static enum exit_status print(void *report, const struct basis *basis, struct console *console)
{
    struct lcov *lcov = report;
    const struct options *options = lcov->options;
    if (!profile_print_basis(options, basis, true))
        return EXIT_FAILED;
    size_t chosen = binaries_choose(&lcov->binaries);
    if (!chosen || (chosen > 1 && options->binary)) {
        binaries_complain_of_choice(&lcov->binaries, chosen, options->binary);
        return EXIT_FAILED;
    }
    struct binary *list = lcov->binaries.table.entries;
    size_t count = keep_those_with_lines(lcov, chosen);
    bool to_directory = profile_goes_to_directory(options);
    if (!count || (to_directory ? !profile_make_directory(options) : has_two_builds(list, count)))
        return EXIT_FAILED;
    const char *caveat = find_caveat(lcov, basis);
    if (caveat)
        complain("%s", caveat);
    if (to_directory ? write_each(lcov, count, caveat, console)
                     : write_sum(lcov, list, count, caveat, console))
        return EXIT_WHOLE;
    complain("out of memory");
    return EXIT_FAILED;
}

static void destroy(void *report)
{
    struct lcov *lcov = report;
    gathering_free(&lcov->gathering);
    binaries_free(&lcov->binaries);
    TABLE_EACH (struct mapped_binary, mapped, lcov->maps)
        code_map_free(&mapped->map);
    table_free(&lcov->maps);
    name_pool_free(&lcov->names);
    free(lcov);
}

const struct report lcov_report = {
    .create = create,
    .begin = begin,
    .end = end,
    .print = print,
    .destroy = destroy,
    .kinds = (const struct td_kind *const[]){NULL},
};
