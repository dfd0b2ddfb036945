#include "cli/parse.h"

#include "base/field_access.h"
#include "base/os.h"
#include "cli/values.h"
#include "cli/wording.h"
#include "complain.h"

#include <getopt.h>
#include <stdio.h>

enum option_id {
    FIRST_LONG = 256,
    RECORDS = FIRST_LONG,
    DUMP,
    CHECK,
    TOP,
    SORT,
    LIMIT,
    PROFILE,
    BINARY,
    EVENT,
    EXTRACT,
    FORMAT,
    FIELDS,
    LINES,
    BLAME,
    SET,
    SYMDIR,
    SYMFS,
    BUILDID_DIR,
    VMLINUX,
    KALLSYMS,
    IMAGE,
    CPU,
    PID,
    TID,
    ID,
    TIME,
    OFFSET,
    TAIL,
    NO_PAD,
    NO_TIMING,
    COLOR,
    LIST_FIELDS,
    VERBOSE,
    PIECE_SIZE,
    NO_FAST,
    WHERE,
    ANNOTATE,
    SOURCE_DIR,
    BASELINE,
    ORDER,
    BACKTRACE,
    DEPTH,
    UNDER,
    TIMELINE,
    WEIGHT,
    MIN_CALL,
    DUMP_FORMAT, /* plus the format's index */
};

/* clang-format off */
static const struct option fixed_options[] = {
    {"records", no_argument, NULL, RECORDS},           {"dump", required_argument, NULL, DUMP},
    {"dump-raw-trace", no_argument, NULL, 'D'},        {"check", no_argument, NULL, CHECK},
    {"top", optional_argument, NULL, TOP},             {"sort", required_argument, NULL, SORT},
    {"limit", required_argument, NULL, LIMIT},         {"profile", required_argument, NULL, PROFILE},
    {"binary", required_argument, NULL, BINARY},       {"event", required_argument, NULL, EVENT},
    {"extract", required_argument, NULL, EXTRACT},     {"format", required_argument, NULL, FORMAT},
    {"output", required_argument, NULL, 'o'},          {"input", required_argument, NULL, 'i'},
    {"fields", required_argument, NULL, FIELDS},       {"lines", no_argument, NULL, LINES},
    {"raw-buffer", no_argument, NULL, 'r'},            {"set", required_argument, NULL, SET},
    {"symdir", required_argument, NULL, SYMDIR},       {"symfs", required_argument, NULL, SYMFS},
    {"buildid-dir", required_argument, NULL, BUILDID_DIR}, {"vmlinux", required_argument, NULL, VMLINUX},
    {"kallsyms", required_argument, NULL, KALLSYMS},   {"image", required_argument, NULL, IMAGE},
    {"cpu", required_argument, NULL, CPU},             {"pid", required_argument, NULL, PID},
    {"tid", required_argument, NULL, TID},             {"id", required_argument, NULL, ID},
    {"time", required_argument, NULL, TIME},           {"offset", required_argument, NULL, OFFSET},
    {"tail", required_argument, NULL, TAIL},           {"no-pad", no_argument, NULL, NO_PAD},
    {"no-timing", no_argument, NULL, NO_TIMING},       {"jobs", required_argument, NULL, 'j'},
    {"color", required_argument, NULL, COLOR},         {"version", no_argument, NULL, 'V'},
    {"help", no_argument, NULL, 'h'},                  {"list-fields", no_argument, NULL, LIST_FIELDS},
    {"piece-size", required_argument, NULL, PIECE_SIZE}, {"no-fast", required_argument, NULL, NO_FAST},
    {"verbose", no_argument, NULL, VERBOSE},           {"blame", required_argument, NULL, BLAME},
    {"where", required_argument, NULL, WHERE},         {"baseline", required_argument, NULL, BASELINE},
    {"annotate", required_argument, NULL, ANNOTATE},   {"source-dir", required_argument, NULL, SOURCE_DIR},
    {"order", required_argument, NULL, ORDER},         {"backtrace", no_argument, NULL, BACKTRACE},
    {"depth", required_argument, NULL, DEPTH},         {"under", required_argument, NULL, UNDER},
    {"timeline", no_argument, NULL, TIMELINE},         {"weight", required_argument, NULL, WEIGHT},
    {"min-call", required_argument, NULL, MIN_CALL},
};
/* clang-format on */

enum { MAX_FORMATS = 16, MAX_OPTIONS = COUNT_OF(fixed_options) + MAX_FORMATS };
enum color_choice { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };

struct parser {
    struct options *options;
    struct option table[MAX_OPTIONS + 1];
    size_t option_count;
    const char *action_option; /* the option that chose the action */
    const char *const *baselines;
    bool blames, has_min_call;
    bool is_bare;
    enum color_choice color;
};

/* Each format has a --dump option of its own. */
static bool build_table(struct parser *parser)
{
    for (size_t i = 0; i < COUNT_OF(fixed_options); i++)
        parser->table[parser->option_count++] = fixed_options[i];
    struct td_format format;
    for (int i = 0; i < MAX_FORMATS && td_format_get((size_t)i, &format); i++) {
        const char *name = arena_format(&parser->options->arena, "dump-%s", format.name);
        if (!name)
            return false;
        parser->table[parser->option_count++] =
            (struct option){name, required_argument, NULL, DUMP_FORMAT + i};
    }
    return true;
}

static bool set_action(struct parser *parser, enum action action, const char *option)
{
    if (parser->action_option && parser->options->action != action) {
        complain("%s and %s cannot go together", parser->action_option, option);
        return false;
    }
    parser->action_option = option;
    parser->options->action = action;
    return true;
}

static bool add_format_dump(struct parser *parser, size_t index, const char *levels)
{
    struct td_selection *selection = &parser->options->selection;
    struct td_format format;
    td_format_get(index, &format);
    if (selection->format && strcmp(selection->format, format.name) != 0) {
        complain("--dump-%s and --dump-%s cannot go together: a file holds one format, and --dump takes "
                 "whichever it is",
                 selection->format, format.name);
        return false;
    }
    selection->format = format.name;
    return parse_levels(&parser->options->arena, format.name, levels, &selection->levels);
}

static bool take_choice(const char *what, const char *word, const char *const choices[3], int *chosen)
{
    *chosen = choose(what, word, choices, 3);
    return *chosen >= 0;
}

/* A second --cpu adds to the first, so a second span must not quietly take the first one's place. */
static bool is_first_span(const char *option, const struct td_set *set)
{
    if (set->count)
        complain("%s takes one span: give it once", option);
    return !set->count;
}

static bool take_slice(struct options *options, int id, const char *value)
{
    struct td_selection *selection = &options->selection;
    switch (id) {
    case CPU:
        return parse_set(&options->arena, "--cpu", value, &selection->cpus);
    case PID:
        return parse_set(&options->arena, "--pid", value, &selection->pids);
    case TID:
        return parse_set(&options->arena, "--tid", value, &selection->tids);
    case ID:
        return parse_set(&options->arena, "--id", value, &selection->ids);
    case TIME:
        return is_first_span("--time", &selection->times) &&
               parse_times(&options->arena, value, &selection->times);
    case OFFSET:
        return is_first_span("--offset", &selection->offsets) &&
               parse_offsets(&options->arena, value, &selection->offsets);
    default:
        return parse_count("--tail", value, 1, &selection->tail);
    }
}

static const char **text_slot(struct options *options, int id, const char **otherwise)
{
    switch (id) {
    case 'o':
        return &options->output;
    case TOP:
        return &options->top_key;
    case ANNOTATE:
        return &options->annotated;
    case SORT:
        return &options->sort;
    case PROFILE:
        return &options->profile;
    case BINARY:
        return &options->binary;
    case EVENT:
        return &options->event;
    case EXTRACT:
        return &options->extract_directory;
    case WEIGHT:
        return &options->weight;
    case UNDER:
        return &options->selection.under;
    case SYMFS:
        return &options->open.symfs;
    case BUILDID_DIR:
        return &options->open.buildid_dir;
    case VMLINUX:
        return &options->open.vmlinux;
    case KALLSYMS:
        return &options->open.kallsyms;
    default:
        return otherwise;
    }
}

static bool take_option(struct parser *parser, int id, const char *value)
{
    static const char *const formats[] = {"text", "jsonl", "csv"}, *const colors[] = {"auto", "always",
                                                                                      "never"};
    struct options *options = parser->options;
    struct td_selection *selection = &options->selection;
    const char *unkept;
    uint64_t threads = 0;
    int chosen = 0;
    bool sound = true;
    *text_slot(options, id, &unkept) = value;
    switch (id) {
    case 'D':
        selection->levels |= TD_LEVEL_PERF_RECORD | TD_LEVEL_PACKET;
        break;
    case RECORDS:
        selection->levels |= TD_LEVEL_PERF_RECORD;
        break;
    case DUMP:
        return parse_levels(&options->arena, NULL, value, &selection->levels);
    case CHECK:
        return set_action(parser, ACTION_CHECK, "--check");
    case TOP:
        return set_action(parser, ACTION_TOP, "--top");
    case PROFILE:
        return set_action(parser, ACTION_PROFILE, "--profile");
    case EXTRACT:
        return set_action(parser, ACTION_EXTRACT, "--extract");
    case ANNOTATE:
        return set_action(parser, ACTION_ANNOTATE, "--annotate");
    case SOURCE_DIR:
        return list_append(&options->arena, &options->source_dirs, value);
    case LIST_FIELDS:
        return set_action(parser, ACTION_LIST_FIELDS, "--list-fields");
    case LIMIT:
        return options->has_limit = parse_count("--limit", value, 0, &options->limit);
    case FORMAT:
        sound = take_choice("output format", value, formats, &chosen);
        options->style.format = (enum output_format)chosen;
        break;
    case COLOR:
        sound = take_choice("choice of colour", value, colors, &chosen);
        parser->color = (enum color_choice)chosen;
        break;
    case 'j':
        sound = parse_count("-j", value, 1, &threads);
        options->threads = (unsigned)min_u64(threads, UINT16_MAX);
        break;
    case PIECE_SIZE:
        return parse_count("--piece-size", value, 1, &selection->piece_size);
    case NO_FAST:
        return parse_fast_paths(&options->arena, value, &selection->fast_paths_off);
    case 'i':
        return list_append(&options->arena, &options->files, value);
    case 'r':
        parser->is_bare = true;
        break;
    case VERBOSE:
        options->verbose = true;
        break;
    case FIELDS:
        return list_append_words(&options->arena, &options->style.columns, value);
    case BASELINE:
        options->baseline_count++;
        return list_append(&options->arena, &parser->baselines, value);
    case WHERE:
        return list_append(&options->arena, &selection->where, value);
    case SET:
        return list_append(&options->arena, &options->open.settings, value);
    case SYMDIR:
        return list_append(&options->arena, &options->open.symdirs, value);
    case IMAGE:
        return list_append(&options->arena, &options->open.images, value);
    case LINES:
        selection->flags |= TD_SELECT_SOURCE_LINES;
        break;
    case BLAME:
        chosen = choose("line for --blame", value, (const char *const[]){"innermost", "outermost"}, 2);
        selection->flags &= ~(uint32_t)TD_SELECT_OUTERMOST_LINE;
        selection->flags |= chosen == 1 ? TD_SELECT_OUTERMOST_LINE : 0;
        parser->blames = true;
        return chosen >= 0;
    case ORDER:
        chosen = choose("order", value, (const char *const[]){"file", "time"}, 2);
        selection->flags &= ~(uint32_t)TD_SELECT_TIME_ORDER;
        selection->flags |= chosen == 1 ? TD_SELECT_TIME_ORDER : 0;
        return chosen >= 0;
    case BACKTRACE:
        selection->levels |= TD_LEVEL_BACKTRACE;
        break;
    case DEPTH:
        return parse_count("--depth", value, 1, &selection->depth);
    case TIMELINE:
        return set_action(parser, ACTION_TIMELINE, "--timeline");
    case MIN_CALL:
        parser->has_min_call = true;
        return parse_length("--min-call", value, &options->min_call, &options->min_call_is_time);
    case NO_PAD:
        selection->flags |= TD_SELECT_NO_PADDING;
        break;
    case NO_TIMING:
        selection->flags |= TD_SELECT_NO_TIMING;
        break;
    default:
        if (id >= DUMP_FORMAT)
            return add_format_dump(parser, (size_t)(id - DUMP_FORMAT), value);
        return id < CPU || id > TAIL || take_slice(options, id, value);
    }
    return sound;
}

static void refuse_option(struct parser *parser, const char *word)
{
    if (strncmp(word, "--", 2) != 0) {
        complain("unknown option '-%c'; --help lists them", optopt);
        return;
    }
    const char *names[MAX_OPTIONS],
        *name = arena_copy(&parser->options->arena, word + 2, strcspn(word + 2, "="));
    for (size_t i = 0; i < parser->option_count; i++)
        names[i] = parser->table[i].name;
    const char *nearest = name ? nearest_choice(name, names, parser->option_count) : NULL;
    if (nearest && strcmp(nearest, name) == 0)
        complain("--%s takes no value", name);
    else if (nearest)
        complain("unknown option '--%s' (did you mean '--%s'?)", name, nearest);
    else
        complain("unknown option '%s'; --help lists them", word);
}

/* getopt takes any unique prefix, which a later option could change the meaning of. */
static bool is_abbreviated(const struct parser *parser, char **argv, int index)
{
    const char *word = argv[optind - 1 - (optarg == argv[optind - 1])];
    return index >= 0 && strcspn(word + 2, "=") != strlen(parser->table[index].name);
}

bool options_need_calls(const struct options *options)
{
    if (options->action == ACTION_PROFILE)
        return strcmp(options->profile, "folded") == 0 || strcmp(options->profile, "flame") == 0;
    return options->action == ACTION_TIMELINE ||
           (options->action == ACTION_TOP && options->top_key && strcmp(options->top_key, "call") == 0);
}

static bool are_all_of_threads(const char *const *conditions)
{
    char field[32];
    for (; conditions && *conditions; conditions++)
        if (sscanf(*conditions, " %31[a-z0-9_]", field) == 1 && !field_names_thread(field))
            return false;
    return true;
}

static const char *misuse_with_calls(const struct parser *parser)
{
    const struct options *options = parser->options;
    bool needs_calls = options_need_calls(options);
    if (options->weight && (!needs_calls || options->action == ACTION_TOP))
        return "--weight goes with --profile folded, --profile flame or --timeline";
    if (parser->has_min_call && options->action != ACTION_TIMELINE)
        return "--min-call goes with --timeline";
    if (options->action == ACTION_TIMELINE &&
        (options->style.format != FORMAT_TEXT || options->style.columns))
        return "a timeline has a format of its own: leave out --format and --fields";
    if (needs_calls && options->binary)
        return "call stacks run through every binary: leave out --binary, or choose a function with --under";
    if (needs_calls && (options->selection.tail || !are_all_of_threads(options->selection.where)))
        return "--tail, and --where on anything but pid, tid or comm, would part calls from their returns: "
               "use --cpu, --time, --under or --depth";
    return NULL;
}

static const char *misuse(const struct parser *parser)
{
    const struct options *options = parser->options;
    const struct td_selection *selection = &options->selection;
    bool sums = options->action == ACTION_TOP || options->action == ACTION_PROFILE;
    if (options->files[1] && !sums)
        return "only --top and --profile take several files";
    if (options->action != ACTION_DUMP && options->action != ACTION_LIST_FIELDS && selection->levels &&
        !parser->is_bare)
        return "a dump cannot go with --check, --top, --annotate, --profile, --timeline or --extract, except "
               "to name the format for -r";
    if ((options->sort || options->has_limit) && options->action != ACTION_TOP)
        return "--sort and --limit go with --top";
    if (selection->where && (options->action == ACTION_CHECK || options->action == ACTION_EXTRACT))
        return "--where cannot go with --check or --extract, which take the trace whole";
    if (selection->tail && options->action == ACTION_CHECK)
        return "--check cannot judge a stream by its last few items: leave out --tail, or use --time or "
               "--offset";
    if (parser->blames && options->action != ACTION_TOP && options->action != ACTION_DUMP &&
        options->action != ACTION_ANNOTATE)
        return "--blame goes with --top, --annotate or a dump";
    if (selection->flags & TD_SELECT_TIME_ORDER && options->action != ACTION_DUMP)
        return "--order goes with a dump";
    if (options->source_dirs && options->action != ACTION_ANNOTATE)
        return "--source-dir goes with --annotate";
    if ((options->binary || options->event) && options->action != ACTION_PROFILE)
        return "--binary and --event go with --profile";
    if (options->action == ACTION_DUMP && options->style.format == FORMAT_CSV &&
        selection->levels & (selection->levels - 1))
        return "CSV holds one level; ask for one, or use --format jsonl";
    if (options->action == ACTION_EXTRACT &&
        (selection->times.count || selection->tail || selection->flags || selection->ids.count))
        return "--extract writes bytes as they are: of the slices, only --cpu, --tid and --offset apply, and "
               "--pid to the code of a snapshot";
    if (options->action == ACTION_DUMP && !selection->levels &&
        (selection->pids.count || selection->times.count || selection->tail))
        return "--pid, --time and --tail slice a dump: add --dump LEVELS or --records";
    return misuse_with_calls(parser);
}

static bool finish(struct parser *parser)
{
    struct options *options = parser->options;
    if (!options->files && !list_append(&options->arena, &options->files, "perf.data"))
        return false;
    const char *message = misuse(parser), *no_color = os_environment("NO_COLOR"),
               *terminal = os_environment("TERM");
    if (message) {
        complain("%s", message);
        return false;
    }
    for (const char *const *file = options->files; parser->baselines && *file; file++)
        if (!list_append(&options->arena, &parser->baselines, *file))
            return false;
    options->files = parser->baselines ? parser->baselines : options->files;
    bool is_dump = options->action == ACTION_DUMP;
    options->selection.flags |=
        is_dump ? TD_SELECT_SAMPLE_VARIABLES | (parser->blames ? TD_SELECT_SOURCE_LINES : 0) : 0;
    if (!is_dump || options->style.format == FORMAT_TEXT || options->style.columns)
        options->selection.flags |= TD_SELECT_NO_INLINE_FRAMES; /* unless --fields asks for them */
    if (parser->is_bare)
        options->open.raw_format = options->selection.format ? options->selection.format : "";
    bool suits = !options->output && os_is_terminal(1) && !(no_color && *no_color) &&
                 !(terminal && strcmp(terminal, "dumb") == 0);
    options->style.color = options->style.format == FORMAT_TEXT &&
                           (parser->color == COLOR_AUTO ? suits : parser->color == COLOR_ALWAYS);
    return true;
}

/* `simpleperf dump` shows the header, the features and every record. Where a file is named dump and no other
 * is given, it is that file which is meant. */
static bool is_dump_command(const struct options *options, const char *first_argument, int operand_count)
{
    if (!first_argument || strcmp(first_argument, "dump") != 0 || options->action != ACTION_DUMP)
        return false;
    return options->files || operand_count > 1 || os_path_status("dump").type == OS_ABSENT;
}

static void take_dump_command(struct options *options)
{
    options->verbose = true;
    if (options->style.format != FORMAT_CSV)
        options->selection.levels |= TD_LEVEL_OVERVIEW | TD_LEVEL_PERF_RECORD;
    else if (!options->selection.levels)
        options->selection.levels = TD_LEVEL_PERF_RECORD;
}

bool options_parse(struct options *options, int argc, char **argv)
{
    *options = (struct options){.open = {.size = sizeof options->open, .wording = option_wording},
                                .selection.size = sizeof options->selection};
    struct parser parser = {.options = options};
    const char *first_argument = argc > 1 ? argv[1] : NULL; /* getopt moves it behind the options */
    if (!build_table(&parser))
        return false;
    for (int id, index = -1; (id = getopt_long(argc, argv, ":Di:o:rj:hV", parser.table, &index)) != -1;
         index = -1) {
        if (id == 'h' || id == 'V') {
            *options =
                (struct options){.arena = options->arena, .action = id == 'h' ? ACTION_HELP : ACTION_VERSION};
            return list_append(&options->arena, &options->files, "");
        }
        if (id == ':')
            complain("%s needs a value", argv[optind - 1]);
        else if (id == '?' || is_abbreviated(&parser, argv, index))
            refuse_option(&parser, argv[optind - 1 - (id != '?' && optarg == argv[optind - 1])]);
        else if (take_option(&parser, id, optarg))
            continue;
        return false;
    }
    if (is_dump_command(options, first_argument, argc - optind)) {
        take_dump_command(options);
        optind++;
    }
    for (; optind < argc; optind++)
        if (!list_append(&options->arena, &options->files, argv[optind]))
            return false;
    return finish(&parser);
}
