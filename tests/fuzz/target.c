#include "target.h"

#include "base/os.h"
#include "rule.h"
#include "trial.h"

enum {
    FLOW_LEVELS = TD_LEVEL_BRANCH | TD_LEVEL_INSN | TD_LEVEL_RANGE | TD_LEVEL_SAMPLE,
    DECODED_LEVELS = TD_LEVEL_PACKET | TD_LEVEL_RECORD | TD_LEVEL_ELEMENT | TD_LEVEL_EVENT | FLOW_LEVELS,
    ALL_LEVELS = CONTAINER_LEVELS | TD_LEVEL_RAW | DECODED_LEVELS,
    STACK_LEVELS = TD_LEVEL_CALL | TD_LEVEL_BACKTRACE,
    FORMAT_COUNT = FORMAT_CSV + 1,
    SHOWN = 600,
};

/* A way with a command needs nothing else. */
struct way {
    void (*use)(struct trial *trial);
    struct td_selection selection;
    const char *command;
};

static const struct td_span second_cpu = {1, 1}, thread = {100, 100}, some_bytes = {24, 200},
                            some_time = {1000, 1000002000};

static const struct way general_ways[] = {
    {.use = trial_dump, {.levels = ALL_LEVELS}},
    {.use = trial_dump, {.levels = TD_LEVEL_PACKET}},
    {.use = trial_dump, {.levels = TD_LEVEL_BRANCH, .flags = TD_SELECT_SOURCE_LINES}},
    {.use = trial_dump, {.levels = ALL_LEVELS, .tail = 5}},
    {.use = trial_dump, {.levels = ALL_LEVELS, .cpus = {&second_cpu, 1}, .flags = TD_SELECT_NO_PADDING}},
    {.use = trial_dump, {.levels = ALL_LEVELS, .offsets = {&some_bytes, 1}, .flags = TD_SELECT_NO_TIMING}},
    {.use = trial_dump, {.levels = ALL_LEVELS & ~TD_LEVEL_RAW, .tids = {&thread, 1}}},
    {.use = trial_dump, {.levels = ALL_LEVELS & ~TD_LEVEL_RAW, .times = {&some_time, 1}}},
    {.use = trial_dump, {.levels = DECODED_LEVELS, .flags = TD_SELECT_TIME_ORDER}},
    {.use = trial_dump, {.levels = FLOW_LEVELS, .tail = 5, .flags = TD_SELECT_TIME_ORDER}},
    {.use = trial_pull, {.levels = ALL_LEVELS & ~TD_LEVEL_PACKET, .flags = TD_SELECT_SAMPLE_EACH_INSN}},
    {.use = trial_extract, {.levels = TD_LEVEL_RAW}},
    {.command = "--check"},
    {.command = "--top=symbol"},
    {.command = "--top=line"},
    {.command = "--top=comm,cpu,pc"},
    {.command = "--top=data_symbol,paddr"},
    {.command = "--top=sharing"},
    {.command = "--annotate fibonacci"},
    {.command = "--profile autofdo"},
    {.command = "--profile bolt --binary flow-x86_64"},
    {.command = "--profile profgen --binary flow-aarch64"},
    {.command = "--profile lcov"},
};

static const struct way where_ways[] = {
    {.use = trial_dump, {.levels = DECODED_LEVELS}},
    {.use = trial_dump, {.levels = TD_LEVEL_PACKET}},
    {.use = trial_dump, {.levels = TD_LEVEL_RECORD | TD_LEVEL_INSN}},
    {.use = trial_dump, {.levels = TD_LEVEL_BRANCH, .tail = 5}},
    {.use = trial_dump, {.levels = FLOW_LEVELS, .flags = TD_SELECT_TIME_ORDER}},
    {.use = trial_dump, {.levels = TD_LEVEL_PERF_RECORD}},
    {.use = trial_dump, {.levels = TD_LEVEL_OVERVIEW}},
    {.use = trial_dump, {.levels = TD_LEVEL_CALL}},
    {.use = trial_dump, {.levels = TD_LEVEL_BACKTRACE}},
    {.command = "--top=symbol"},
    {.command = "--top=comm,cpu,line"},
    {.command = "--top=call"},
    {.command = "--profile autofdo"},
};

static const struct way archive_ways[] = {
    {.use = trial_dump, {.levels = TD_LEVEL_RECORD | TD_LEVEL_INSN, .flags = TD_SELECT_SOURCE_LINES}},
    {.command = "--check"},
    {.command = "--top=dso,symbol"},
    {.command = "--profile autofdo"},
};

static const struct way call_ways[] = {
    {.use = trial_dump, {.levels = STACK_LEVELS}},
    {.use = trial_dump, {.levels = STACK_LEVELS | TD_LEVEL_INSN, .flags = TD_SELECT_SOURCE_LINES}},
    {.use = trial_dump, {.levels = STACK_LEVELS, .times = {&some_time, 1}}},
    {.use = trial_dump, {.levels = STACK_LEVELS, .cpus = {&second_cpu, 1}, .depth = 2}},
    {.use = trial_dump, {.levels = TD_LEVEL_CALL, .under = "main"}},
    {.use = trial_dump, {.levels = TD_LEVEL_CALL, .tids = {&thread, 1}, .tail = 5}},
    {.use = trial_dump, {.levels = TD_LEVEL_BACKTRACE, .flags = TD_SELECT_SOURCE_LINES}},
    {.use = trial_pull, {.levels = STACK_LEVELS}},
    {.command = "--top=call"},
    {.command = "--profile folded"},
    {.command = "--profile flame --weight time"},
    {.command = "--timeline"},
    {.command = "--timeline --min-call 20"},
};

static const struct way memo_ways[] = {
    {.use = trial_dump, {.levels = TD_LEVEL_BRANCH}},
    {.use = trial_dump, {.levels = TD_LEVEL_INSN}},
    {.use = trial_dump, {.levels = TD_LEVEL_RANGE | TD_LEVEL_EVENT | TD_LEVEL_ELEMENT}},
    {.use = trial_dump, {.levels = TD_LEVEL_BRANCH, .tids = {&thread, 1}, .times = {&some_time, 1}}},
    {.use = trial_dump, {.levels = TD_LEVEL_CALL}},
    {.command = "--top=pc --limit 0"},
    {.command = "--top=tid,symbol"},
    {.command = "--profile autofdo"},
    {.command = "--profile lcov"},
    {.command = "--profile folded"},
};

static const struct way arrow_ways[] = {
    {.use = trial_export, {.levels = ALL_LEVELS}},
    {.use = trial_export, {.levels = TD_LEVEL_PERF_RECORD}},
    {.use = trial_export, {.levels = TD_LEVEL_PACKET}},
    {.use = trial_export, {.levels = TD_LEVEL_RECORD | TD_LEVEL_INSN, .flags = TD_SELECT_SOURCE_LINES}},
    {.use = trial_export, {.levels = TD_LEVEL_BRANCH, .flags = TD_SELECT_TIME_ORDER}},
    {.use = trial_export, {.levels = TD_LEVEL_SAMPLE, .flags = TD_SELECT_SUMS | TD_SELECT_SAMPLE_VARIABLES}},
    {.use = trial_export, {.levels = STACK_LEVELS}},
};

struct fuzz_target {
    const char *name;
    const char *bare_format; /* of a recording that is no perf.data; "" recognises it */
    const struct way *ways;
    unsigned way_count;
    uint32_t levels_left_out;
    bool has_own_binaries; /* in the bundle; else they are testdata's programs */
    uint32_t slow_paths;   /* if not 0, a second run with these td_fast_path bits off must print the same */
};

#define WAYS(list) .ways = (list), .way_count = COUNT_OF(list)

static const struct fuzz_target targets[] = {
    {"container", NULL, WAYS(general_ways), .levels_left_out = FLOW_LEVELS},
    {"spe", "spe", WAYS(general_ways), .levels_left_out = TD_LEVEL_OVERVIEW | TD_LEVEL_PERF_RECORD},
    {"etm", "etm", WAYS(general_ways), .levels_left_out = TD_LEVEL_OVERVIEW | TD_LEVEL_PERF_RECORD},
    {"pt", "pt", WAYS(general_ways), .levels_left_out = TD_LEVEL_OVERVIEW | TD_LEVEL_PERF_RECORD},
    {"snapshot", NULL, WAYS(general_ways)},
    {"where", "", WAYS(where_ways)},
    {"archive", "", WAYS(archive_ways), .has_own_binaries = true},
    {"calls", "", WAYS(call_ways)},
    {"memo", "", WAYS(memo_ways), .slow_paths = TD_FAST_PATHS | TD_FAST_PACKETS},
    {"arrow", "", WAYS(arrow_ways)},
};

/* NULL if the bundle has no such file. */
static const char **read_lines(struct bundle *bundle, const char *name)
{
    const char *path = bundle_find(bundle, name);
    size_t size = 0;
    char *text = path ? os_read_file(path, MIB(1), &size) : NULL;
    if (!text)
        return NULL;
    const char **lines = arena_alloc(&bundle->arena, (MAX_LINES + 1) * sizeof *lines);
    char *rest = arena_copy(&bundle->arena, text, size);
    for (size_t i = 0; rest && *rest && i < MAX_LINES; i++)
        lines[i] = strsep(&rest, "\n");
    free(text);
    return lines;
}

/* The C library takes exponential time or memory over nested repeats and back-references. A condition is the
 * user's own, so that is no fault to find. */
static bool has_costly_pattern(const char *const *conditions)
{
    for (; conditions && *conditions; conditions++) {
        unsigned repeats = 0;
        for (const char *at = strchr(*conditions, '~'); at && *at; at++)
            repeats += strchr("{\\", *at) ? 4 : strchr("*+?(", *at) != NULL;
        if (repeats > 6)
            return true;
    }
    return false;
}

static bool is_perf_data(const struct bundle *bundle)
{
    return bundle->recording_size >= 8 &&
           (memcmp(bundle->recording, "PERFILE2", 8) == 0 || memcmp(bundle->recording, "2ELIFREP", 8) == 0);
}

static void run(struct trial *trial, const struct way *way)
{
    (way->command ? trial_command : way->use)(trial);
}

static void compare_outputs(const struct trial *fast, const struct trial *slow)
{
    size_t common = min_u64(fast->output.count, slow->output.count), line = 0, at = 0;
    for (; at < common && fast->output.items[at] == slow->output.items[at]; at++)
        line = fast->output.items[at] == '\n' ? at + 1 : line;
    RULE((at == fast->output.count && (fast->is_cut_short || at == slow->output.count)) ||
             (at == slow->output.count && slow->is_cut_short),
         "the fast paths give\n%.*s\nin place of\n%.*s", SHOWN,
         fast->output.count ? fast->output.items + line : "", SHOWN,
         slow->output.count ? slow->output.items + line : "");
}

const struct fuzz_target *fuzz_target_named(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(targets); i++)
        if (strcmp(targets[i].name, name) == 0)
            return &targets[i];
    return NULL;
}

unsigned fuzz_way_count(const struct fuzz_target *target)
{
    return target->way_count * FORMAT_COUNT;
}

size_t fuzz_target_run(const struct fuzz_target *target, const uint8_t *data, size_t size, unsigned way_index)
{
    const struct way *way = &target->ways[way_index / FORMAT_COUNT];
    struct bundle bundle;
    bundle_unpack(&bundle, data, size);
    const char *code = bundle_find(&bundle, "code");
    const char *programs[] = {TRACEDUMP_SOURCE_DIR "/testdata/programs", NULL};
    const char *own_binaries[] = {bundle.directory, bundle_find(&bundle, "archive"), NULL};
    const char *images[] = {code ? arena_format(&bundle.arena, "%s@0x1000", code) : NULL, NULL};
    struct trial trial = {
        .bundle = &bundle,
        .open = {.size = sizeof trial.open,
                 .raw_format = bundle.recording_size && !is_perf_data(&bundle) ? target->bare_format : NULL,
                 .settings = read_lines(&bundle, "settings"),
                 .symdirs = target->has_own_binaries ? own_binaries : programs,
                 .images = images,
                 .symfs = bundle.directory,
                 .buildid_dir = bundle.directory},
        .selection = way->selection,
        .format = (enum output_format)(way_index % FORMAT_COUNT),
        .columns = read_lines(&bundle, "columns"),
        .command = way->command};
    trial.selection.size = sizeof trial.selection;
    trial.selection.levels &= ~target->levels_left_out;
    trial.selection.where = read_lines(&bundle, "where");
    if (has_costly_pattern(trial.selection.where))
        trial.selection.where = NULL;

    struct trial slow = trial;
    run(&trial, way);
    if (target->slow_paths) {
        slow.selection.fast_paths_off = target->slow_paths;
        run(&slow, way);
        compare_outputs(&trial, &slow);
    }
    free(trial.output.items);
    free(slow.output.items);
    bundle_remove(&bundle);
    return trial.output.count + trial.rules.count;
}
