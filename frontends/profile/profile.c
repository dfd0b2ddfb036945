/* Profiles for compilers: gathering the counts of every binary, and picking one. */
#include "base/array.h"
#include "base/os.h"
#include "profile/writers.h"

#include <errno.h>
#include <inttypes.h>

enum style { AUTOFDO, BOLT, STYLE_COUNT };
enum { ALL_EVENTS = EVENT_COUNT, MOST_BINARIES_LISTED = 20 };

static const char *const style_names[STYLE_COUNT] = {"autofdo", "bolt"};
const char *const profile_event_names[EVENT_COUNT + 1] = {"retired",  "l1d-miss",    "llc-miss",
                                                          "tlb-miss", "branch-miss", "all"};
static const uint64_t event_bits[EVENT_COUNT] = {TD_EVENT_RETIRED, TD_EVENT_L1D_MISS, TD_EVENT_LLC_MISS,
                                                 TD_EVENT_TLB_MISS, TD_EVENT_BRANCH_MISS};

/* In a worker, keyed by its image. In the profile, by its build-id or else its path. */
struct binary {
    struct table_key key;
    const struct td_image *image;
    const char *name, *build_id;
    uint64_t weight;
    bool is_named;        /* by --binary, if that was given */
    bool lacks_addresses; /* BOLT's, for want of the file */
    struct counts counts;
};

struct worker {
    struct table binaries;
    bool exhausted;
};

struct profile {
    const struct options *options;
    enum style style;
    unsigned event;
    struct table binaries;
    struct arena arena;
    bool exhausted;
};

static void *create(const struct options *options)
{
    int style = choose("kind of profile", options->profile, style_names, STYLE_COUNT);
    int event = style >= 0 && options->event
                    ? choose("event", options->event, profile_event_names, ALL_EVENTS + 1)
                    : RETIRED;
    if (style < 0 || event < 0)
        return NULL;
    bool has_own_file = options->output && strcmp(options->output, "-") != 0;
    if (options->style.format != FORMAT_TEXT && !(options->style.format == FORMAT_JSONL && has_own_file)) {
        complain("a profile has a format of its own: leave out --format, or add -o FILE to --format jsonl, "
                 "which then prints what the profile rests on");
        return NULL;
    }
    if (event == ALL_EVENTS && !options->output) {
        complain("--event all writes a file for each event: name their directory with -o DIR");
        return NULL;
    }
    struct profile *profile = malloc(sizeof *profile);
    if (profile)
        *profile = (struct profile){.options = options, .style = (enum style)style, .event = (unsigned)event};
    else
        complain("out of memory");
    return profile;
}

static void *open_worker(void *context)
{
    (void)context;
    return calloc(1, sizeof(struct worker));
}

static inline struct binary *binary_of(struct worker *worker, const struct td_image *image)
{
    struct binary *binary =
        table_find_or_add(&worker->binaries, sizeof *binary, (struct table_key){(uintptr_t)image, 0});
    if (binary)
        binary->image = image;
    return binary;
}

static inline bool count(struct binary *binary, enum series series, uint64_t a, uint64_t b, uint64_t events,
                         uint64_t times)
{
    struct counter *counter = binary ? counter_at(&binary->counts.series[series], a, b) : NULL;
    for (size_t i = 0; counter && i < EVENT_COUNT; i++)
        counter->counts[i] += events & event_bits[i] ? times : 0;
    return counter;
}

static bool take_range(struct worker *worker, const struct td_item *range)
{
    const union td_value *values = range->values;
    if (!td_item_has(range, TD_PLACE_DSO))
        return true;
    struct binary *binary = binary_of(worker, values[TD_PLACE_DSO].image);
    if (!binary)
        return false;
    uint64_t first = values[TD_PLACE_DSO_OFFSET].number;
    uint64_t last = first + (values[TD_RANGE_LAST].number - values[TD_PLACE_ADDRESS].number);
    uint64_t times = td_context_times(range->context);
    binary->weight += times;
    if (!td_item_has(range, TD_RANGE_EVENTS))
        return count(binary, RANGES, first, last, TD_EVENT_RETIRED, times);
    uint64_t events = values[TD_RANGE_EVENTS].number;
    bool is_taken = !(events & TD_EVENT_NOT_TAKEN);
    return count(binary, ADDRESSES, last, last, events, 1) &&
           (!(events & TD_EVENT_RETIRED) || count(binary, is_taken ? RUN_UPS : NOT_TAKEN,
                                                  is_taken ? first : last, last, TD_EVENT_RETIRED, 1));
}

static bool take_branch(struct worker *worker, const struct td_item *branch)
{
    /* These are no edges of the program. */
    const uint64_t detours = BIT(TD_BRANCH_SYSCALL) | BIT(TD_BRANCH_EXCEPTION) |
                             BIT(TD_BRANCH_EXCEPTION_RETURN) | BIT(TD_BRANCH_ABORT);
    const union td_value *values = branch->values;
    uint64_t events =
        td_item_has(branch, TD_BRANCH_EVENTS) ? values[TD_BRANCH_EVENTS].number : TD_EVENT_RETIRED;
    if (!(events & TD_EVENT_RETIRED) ||
        (td_item_has(branch, TD_BRANCH_KIND) && detours >> values[TD_BRANCH_KIND].number & 1))
        return true;
    uint64_t times = td_context_times(branch->context);
    const union td_value *source = values + TD_BRANCH_FROM, *target = values + TD_BRANCH_TO;
    const struct td_image *from =
        td_item_has(branch, TD_BRANCH_FROM + TD_PLACE_DSO) ? source[TD_PLACE_DSO].image : NULL;
    const struct td_image *to =
        td_item_has(branch, TD_BRANCH_TO + TD_PLACE_DSO) ? target[TD_PLACE_DSO].image : NULL;
    if (from && !count(binary_of(worker, from), BRANCHES, source[TD_PLACE_DSO_OFFSET].number,
                       to == from ? target[TD_PLACE_DSO_OFFSET].number : ELSEWHERE, events, times))
        return false;
    /* Where the trace starts, nothing says that a branch led there. */
    return !to || to == from || !td_item_has(branch, TD_BRANCH_FROM) ||
           count(binary_of(worker, to), BRANCHES, ELSEWHERE, target[TD_PLACE_DSO_OFFSET].number, events,
                 times);
}

static bool consume(void *state, const struct td_batch *batch, struct td_output *output)
{
    (void)output;
    struct worker *worker = state;
    for (const struct td_item *item = batch->items; item < batch->items + batch->count; item++) {
        if (item->kind->level == TD_LEVEL_RANGE)
            worker->exhausted |= !take_range(worker, item);
        else if (item->kind->level == TD_LEVEL_BRANCH)
            worker->exhausted |= !take_branch(worker, item);
    }
    return !worker->exhausted;
}

/* Recorders pad build-ids with zeros. */
static size_t unpadded_size(const char *id)
{
    size_t size = strlen(id);
    while (size && id[size - 1] == '0')
        size--;
    return size;
}

/* By its recorded path or the end of it, by the start of its build-id, or as the file that was found for it.
 */
static bool answers_to(const struct td_image *image, const char *name, const char *wanted)
{
    enum { SHORTEST_ID = 8 };
    size_t size = strlen(wanted), name_size = strlen(name);
    const char *tail = name_size >= size ? name + name_size - size : NULL;
    if (tail && !strcmp(tail, wanted) && (tail == name || tail[-1] == '/'))
        return true;
    if (image->build_id && size >= SHORTEST_ID && !strncmp(image->build_id, wanted, size))
        return true;
    struct os_status given = os_path_status(wanted);
    if (given.type != OS_REGULAR)
        return false;
    if (!td_image_path(image))
        return !strcmp(os_file_name(name), os_file_name(wanted));
    struct os_status found = os_path_status(td_image_path(image));
    return (given.device == found.device && given.inode == found.inode) ||
           (given.size == found.size && !strcmp(os_file_name(name), os_file_name(wanted)));
}

static bool to_address(const struct td_image *image, uint64_t *place)
{
    return *place == ELSEWHERE || td_image_address(image, *place, place);
}

static bool merge_counts(const struct profile *profile, struct binary *binary, const struct binary *other)
{
    for (size_t series = 0; series < SERIES_COUNT; series++) {
        TABLE_EACH (const struct counter, counter, other->counts.series[series]) {
            struct table_key key = counter->key;
            if (profile->style == BOLT &&
                !(to_address(other->image, &key.a) && to_address(other->image, &key.b))) {
                binary->lacks_addresses = true;
                continue;
            }
            struct counter *sum = counter_at(&binary->counts.series[series], key.a, key.b);
            if (!sum)
                return false;
            for (size_t i = 0; i < EVENT_COUNT; i++)
                sum->counts[i] += counter->counts[i];
        }
    }
    return true;
}

static bool merge_binary(struct profile *profile, const struct binary *other)
{
    const struct td_image *image = other->image;
    const char *id = image->build_id, *name = arena_copy(&profile->arena, image->name.data, image->name.size);
    struct table_key key =
        id ? table_key_of(id, unpadded_size(id)) : table_key_of(image->name.data, image->name.size);
    struct binary *binary = name ? table_find_or_add(&profile->binaries, sizeof *binary, key) : NULL;
    if (!binary)
        return false;
    if (!binary->name || strcmp(name, binary->name) < 0) {
        binary->name = name;
        binary->build_id = id ? arena_copy(&profile->arena, id, strlen(id)) : NULL;
    }
    binary->weight += other->weight;
    binary->is_named |= !profile->options->binary || answers_to(image, name, profile->options->binary);
    return merge_counts(profile, binary, other);
}

static void free_binaries(struct table *binaries)
{
    TABLE_EACH (struct binary, binary, *binaries)
        counts_free(&binary->counts);
    table_free(binaries);
}

static void close_worker(void *context, void *state)
{
    struct profile *profile = context;
    struct worker *worker = state;
    profile->exhausted |= worker->exhausted;
    TABLE_EACH (const struct binary, binary, worker->binaries)
        profile->exhausted = profile->exhausted || !merge_binary(profile, binary);
    free_binaries(&worker->binaries);
    free(worker);
}

static bool begin(void *report, struct td_reader *reader, struct td_selection *selection,
                  struct td_sink *sink)
{
    const struct profile *profile = report;
    struct td_format format;
    if (profile->event != RETIRED && td_reader_format(reader, &format) &&
        !(format.levels & TD_LEVEL_RECORD)) {
        complain("%s records no misses: leave out --event", format.title);
        return false;
    }
    selection->levels |= TD_LEVEL_RANGE | TD_LEVEL_BRANCH;
    selection->flags |= TD_SELECT_SUMS;
    sink->context = report;
    sink->worker_open = open_worker;
    sink->consume = consume;
    sink->worker_close = close_worker;
    return true;
}

static int compare_binaries(const void *left, const void *right)
{
    const struct binary *a = left, *b = right;
    int order = compare_u64(b->weight, a->weight);
    order = order ? order : strcmp(a->name, b->name);
    return order ? order : memcmp(&a->key, &b->key, sizeof a->key);
}

static void list_binaries(const struct table *binaries, bool only_named)
{
    uint64_t total = 0;
    size_t listed = 0;
    TABLE_EACH (const struct binary, binary, *binaries)
        total += binary->weight;
    TABLE_EACH (const struct binary, binary, *binaries) {
        if (binary->weight && (binary->is_named || !only_named) && listed++ < MOST_BINARIES_LISTED)
            complain("  %5.1f%%  %s%s%s", 100.0 * (double)binary->weight / (double)total, binary->name,
                     binary->build_id ? "  build-id " : "", binary->build_id ? binary->build_id : "");
    }
    if (listed > MOST_BINARIES_LISTED)
        complain("  and %zu more, which --top=dso shows", listed - MOST_BINARIES_LISTED);
}

/* NULL after a complaint. */
static struct binary *pick_binary(struct profile *profile)
{
    const char *wanted = profile->options->binary;
    struct binary *picked = NULL;
    size_t with_code = 0, named = 0;
    if (profile->binaries.count)
        qsort(profile->binaries.entries, profile->binaries.count, sizeof *picked, compare_binaries);
    TABLE_EACH (struct binary, binary, profile->binaries) {
        with_code += binary->weight != 0;
        if (binary->weight && binary->is_named && !named++)
            picked = binary;
    }
    if (named == 1)
        return picked;
    if (!with_code)
        complain("no profile: nothing in the trace could be tied to a binary; --check says more");
    else if (!named)
        complain("no code of %s is in the trace; --binary can be one of:", wanted);
    else if (wanted)
        complain("several binaries answer to %s; give --binary a whole path or a build-id:", wanted);
    else
        complain("a profile is of one binary; choose it with --binary:");
    list_binaries(&profile->binaries, named);
    return NULL;
}

static bool write_profile(const struct profile *profile, struct console *console, const struct binary *binary,
                          enum profile_event event)
{
    return (profile->style == BOLT ? write_bolt : write_autofdo)(console, &binary->counts, event);
}

/* False when memory runs out. */
static bool write_profiles(struct profile *profile, struct console *console, const struct binary *binary)
{
    if (profile->event != ALL_EVENTS && !write_profile(profile, console, binary, profile->event))
        complain("the profile is empty: no record of %s has the event %s", binary->name,
                 profile_event_names[profile->event]);
    for (unsigned event = 0; profile->event == ALL_EVENTS && event < EVENT_COUNT; event++) {
        const char *path = arena_format(&profile->arena, "%s/%s.%s", profile->options->output,
                                        profile_event_names[event], style_names[profile->style]);
        if (!path)
            return false;
        console_switch_file(console, path);
        write_profile(profile, console, binary, event);
    }
    return true;
}

static enum exit_status run_out(void)
{
    complain("out of memory");
    return EXIT_FAILED;
}

/* A profile has no room for it. False after a complaint. */
static bool print_basis(const struct options *options, const struct basis *basis)
{
    if (options->style.format == FORMAT_TEXT) {
        basis_print_text(basis, NULL, true);
        return true;
    }
    struct options to_standard_output = *options;
    to_standard_output.output = NULL;
    struct console *console = console_create(&to_standard_output, false);
    if (console)
        basis_print_items(basis, console);
    return console && console_close(console, true);
}

static enum exit_status print(void *report, const struct basis *basis, struct console *console)
{
    struct profile *profile = report;
    const char *directory = profile->options->output;
    if (profile->exhausted)
        return run_out();
    if (!print_basis(profile->options, basis))
        return EXIT_FAILED;
    struct binary *binary = pick_binary(profile);
    if (!binary)
        return EXIT_FAILED;
    if (binary->lacks_addresses) {
        complain("BOLT needs the link addresses of %s%s%s: give the ELF file that ran with --symdir DIR",
                 binary->name, binary->build_id ? ", build-id " : "",
                 binary->build_id ? binary->build_id : "");
        return EXIT_FAILED;
    }
    if (profile->event == ALL_EVENTS && !os_make_directory(directory)) {
        complain("cannot make the directory %s: %s", directory, strerror(errno));
        return EXIT_FAILED;
    }
    return counts_finish(&binary->counts) && write_profiles(profile, console, binary) ? EXIT_WHOLE
                                                                                      : run_out();
}

static void destroy(void *report)
{
    struct profile *profile = report;
    free_binaries(&profile->binaries);
    arena_free(&profile->arena);
    free(profile);
}

const struct report profile_report = {
    .create = create,
    .begin = begin,
    .print = print,
    .destroy = destroy,
    .kinds = (const struct td_kind *const[]){NULL},
};
