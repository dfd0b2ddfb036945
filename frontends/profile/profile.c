/* Profiles for compilers: what each recording adds to its binaries, and which profiles go where. */
#include "base/os.h"
#include "periods.h"
#include "profile/filters.h"
#include "profile/gather.h"
#include "profile/kinds.h"
#include "profile/samples.h"
#include "profile/writers.h"

enum { ALL_EVENTS = EVENT_COUNT };

static const struct {
    const char *need; /* of the binary's file */
    place_converter *convert;
    void (*write)(struct console *console, const struct binary *binary, enum profile_event event);
} formats[PROFGEN + 1] = {
    {"AutoFDO needs the file offsets", td_image_file_offset, write_autofdo},
    {"BOLT needs the link addresses", td_image_address, write_bolt},
    {"llvm-profgen needs the link addresses", td_image_address, write_profgen},
};

struct profile {
    const struct options *options;
    enum profile_kind format;
    unsigned event;
    uint64_t events; /* a bit for each that was asked for, and that all the recordings so far can give */
    size_t files_begun;
    struct periods periods;
    struct gathering gathering;
    struct binaries binaries;
};

static void *create(const struct options *options)
{
    int event =
        options->event ? choose("event", options->event, profile_event_names, ALL_EVENTS + 1) : RETIRED;
    if (event < 0)
        return NULL;
    if (event == ALL_EVENTS && !profile_has_own_file(options)) {
        complain("--event all writes a file for each event: name their directory with -o DIR");
        return NULL;
    }
    struct profile *profile = malloc(sizeof *profile);
    if (profile)
        *profile = (struct profile){.options = options,
                                    .format = (enum profile_kind)profile_kind_of(options),
                                    .event = (unsigned)event,
                                    .events = event == ALL_EVENTS ? low_bits(EVENT_COUNT) : BIT(event)};
    else
        complain("out of memory");
    return profile;
}

/* False, after a complaint, if no event is left. */
static bool drop_filtered_events(struct profile *profile, const struct td_reader *reader, const char *file)
{
    for (unsigned event = 0; event < EVENT_COUNT; event++) {
        const char *obstacle = profile->events & BIT(event) ? filters_obstacle(reader, event) : NULL;
        if (!obstacle)
            continue;
        complain("%s cannot give a profile of %s: %s; record without that filter, or choose another --event",
                 file, event == RETIRED ? "what ran" : profile_event_names[event], obstacle);
        profile->events &= ~BIT(event);
    }
    return profile->events;
}

static enum exit_status run_out(void)
{
    complain("out of memory");
    return EXIT_FAILED;
}

static bool begin(void *report, struct td_reader *reader, struct td_selection *selection,
                  struct td_sink *sink)
{
    struct profile *profile = report;
    const char *file = profile->options->files[profile->files_begun++];
    struct td_format format;
    bool has_format = td_reader_format(reader, &format), is_sampled = format.levels & TD_LEVEL_RECORD;
    if (profile->event != RETIRED && has_format && !is_sampled) {
        complain("%s records no misses: leave out --event", format.title);
        return false;
    }
    if (!drop_filtered_events(profile, reader, file) ||
        !periods_add(&profile->periods, reader, is_sampled, file))
        return false;
    selection->levels |= TD_LEVEL_RANGE | TD_LEVEL_BRANCH;
    selection->flags |= TD_SELECT_SUMS;
    /* BOLT's branches come with their mispredictions. */
    uint64_t extra = profile->format == BOLT && profile->event == RETIRED ? BIT(BRANCH_MISS) : 0;
    if (gathering_begin(&profile->gathering, reader, profile->events | extra, sink))
        return true;
    run_out();
    return false;
}

static bool settle_samples(const struct profile *profile, const struct td_reader *reader,
                           struct image_counts *part, struct binary *binary)
{
    if (!(profile->events & BIT(RETIRED)) || !part->counts.series[ADDRESSES].list.count)
        return true;
    if (gathering_lacks_previous_targets(&profile->gathering)) {
        if (samples_have_code(&part->counts, part->image))
            return samples_settle_by_code(&part->counts, part->image);
        binary->lacks_code |= !filters_keep_all_types(reader);
    }
    return samples_settle_by_previous_targets(&part->counts);
}

/* Code and places are to be had only while the recording is open. */
static bool end(void *report, struct td_reader *reader)
{
    struct profile *profile = report;
    bool fits = !profile->gathering.exhausted;
    TABLE_EACH (struct image_counts, part, profile->gathering.images) {
        struct binary *binary = binaries_add(&profile->binaries, part->image, profile->options->binary);
        fits = fits && binary && counts_sort(&part->counts) && settle_samples(profile, reader, part, binary);
        if (!fits)
            break;
        binary->weight += part->weight;
        enum conversion conversion =
            counts_convert(&part->counts, part->image, formats[profile->format].convert);
        binary->lacks_places |= conversion == CONVERTED_NONE;
        binary->has_strays |= conversion == CONVERTED_SOME;
        fits = counts_take(&binary->counts, &part->counts);
    }
    gathering_free(&profile->gathering);
    return fits;
}

/* False after a complaint. */
static bool has_what_it_needs(const struct profile *profile, const struct binary *binary)
{
    const char *need = binary->lacks_places ? formats[profile->format].need
                       : binary->lacks_code ? "branch samples without previous branch targets need the code"
                                            : NULL;
    if (need)
        complain("%s of %s%s%s: give the ELF file that ran with %s", need, binary->name,
                 binary->build_id ? ", build-id " : "", binary->build_id ? binary->build_id : "",
                 strncmp(binary->name, "[kernel", strlen("[kernel")) == 0 ? "--vmlinux FILE"
                                                                          : "--symdir DIR");
    return !need;
}

static bool has_event(const struct binary *binary, unsigned event)
{
    const struct series *series = binary->counts.series;
    return series[ADDRESSES + event].list.count || (event == RETIRED && series[RANGES].list.count);
}

/* A name that is not there yet is taken for a directory only where one file would not do. */
static bool writes_to_directory(const struct profile *profile, size_t chosen)
{
    const char *path = profile->options->output;
    return profile->event == ALL_EVENTS || profile_goes_to_directory(profile->options) ||
           (chosen > 1 && profile_has_own_file(profile->options) && os_path_status(path).type == OS_ABSENT &&
            !strchr(os_file_name(path), '.'));
}

/* A file for each event. With several binaries, most have none of some event, and get no file for it. */
static bool write_files(struct profile *profile, struct console *console, const struct binary *binary,
                        bool is_only_binary)
{
    const char *directory = profile->options->output, *suffix = profile_kind_names[profile->format];
    struct arena *arena = &profile->binaries.arena;
    for (unsigned event = 0; event < EVENT_COUNT; event++) {
        if (!(profile->events & BIT(event)) || (!is_only_binary && !has_event(binary, event)))
            continue;
        const char *name = profile_event_names[event];
        const char *path =
            profile->event != ALL_EVENTS
                ? arena_format(arena, "%s/%s.%s", directory, binary->file_name, suffix)
            : is_only_binary ? arena_format(arena, "%s/%s.%s", directory, name, suffix)
                             : arena_format(arena, "%s/%s.%s.%s", directory, binary->file_name, name, suffix);
        if (!path)
            return false;
        console_switch_file(console, path);
        formats[profile->format].write(console, binary, event);
    }
    return true;
}

static enum exit_status print(void *report, const struct basis *basis, struct console *console)
{
    struct profile *profile = report;
    const struct options *options = profile->options;
    if (!profile_print_basis(options, basis, true))
        return EXIT_FAILED;
    size_t chosen = binaries_choose(&profile->binaries), written = 0;
    bool to_directory = writes_to_directory(profile, chosen), is_empty = profile->event != ALL_EVENTS;
    if (!chosen || (chosen > 1 && (options->binary || !to_directory))) {
        binaries_complain_of_choice(&profile->binaries, chosen, options->binary);
        return EXIT_FAILED;
    }
    if (!binaries_name_files(&profile->binaries, chosen))
        return run_out();
    bool is_partial = profile->event == ALL_EVENTS && profile->events != low_bits(EVENT_COUNT);
    struct binary *list = profile->binaries.table.entries;
    for (struct binary *binary = list; binary < list + chosen; binary++) {
        if (!has_what_it_needs(profile, binary))
            continue;
        if (to_directory && !written && !profile_make_directory(options))
            return EXIT_FAILED;
        if (!counts_finish(&binary->counts, profile->periods.unit, profile->format == BOLT) ||
            (to_directory && !write_files(profile, console, binary, chosen == 1)))
            return run_out();
        if (!to_directory)
            formats[profile->format].write(console, binary, profile->event);
        if (binary->has_strays)
            complain("part of the trace of %s lies outside the code that a profile of it can name, and is "
                     "left out; --top=pc shows where",
                     binary->name);
        is_partial |= binary->has_strays;
        is_empty = is_empty && !has_event(binary, profile->event);
        written++;
    }
    if (written && is_empty)
        complain("the profile is empty: no record of %s has the event %s",
                 chosen == 1 ? list->name : "any binary", profile_event_names[profile->event]);
    return !written ? EXIT_FAILED : written < chosen || is_partial ? EXIT_PARTIAL : EXIT_WHOLE;
}

static void destroy(void *report)
{
    struct profile *profile = report;
    gathering_free(&profile->gathering);
    binaries_free(&profile->binaries);
    periods_free(&profile->periods);
    free(profile);
}

const struct report profile_report = {
    .create = create,
    .begin = begin,
    .end = end,
    .print = print,
    .destroy = destroy,
    .kinds = (const struct td_kind *const[]){NULL},
};
