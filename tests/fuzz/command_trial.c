/* Runs the program's own main function in this process, so that a report is made just as it is for a user. */
#include "base/os.h"
#include "output_rules.h"
#include "rule.h"
#include "trial.h"

#include <getopt.h>

/* CMakeLists.txt gives it this name. */
int tracedump_main(int argc, char **argv);

struct words {
    struct arena *arena;
    ARRAY(char *) list;
};

static void add(struct words *words, const char *word)
{
    RULE(ARRAY_PUSH(words->list, arena_copy(words->arena, word, strlen(word))), "no memory");
}

static void add_each(struct words *words, const char *option, const char *const *values)
{
    for (; values && *values; values++) {
        add(words, option);
        add(words, *values);
    }
}

static void add_option(struct words *words, const char *option, const char *value)
{
    add_each(words, option, (const char *const[]){value, NULL});
}

static void add_input(struct words *words, const struct trial *trial)
{
    const struct td_open_options *open = &trial->open;
    add_option(words, "-i", bundle_recording_path(trial->bundle));
    if (open->raw_format)
        add(words, "-r");
    if (open->raw_format && *open->raw_format)
        add(words, arena_format(words->arena, "--dump-%s=raw", open->raw_format));
    add_each(words, "--set", open->settings);
    add_each(words, "--symdir", open->symdirs);
    add_each(words, "--image", open->images);
    add_option(words, "--symfs", open->symfs);
    add_option(words, "--buildid-dir", open->buildid_dir);
}

static void add_selection(struct words *words, const struct td_selection *selection)
{
    add_each(words, "--where", selection->where);
    add_option(words, "--no-fast", selection->fast_paths_off & TD_FAST_PACKETS ? "packets" : NULL);
    add_option(words, "--no-fast", selection->fast_paths_off & TD_FAST_PATHS ? "paths" : NULL);
    if (selection->piece_size)
        add(words, arena_format(words->arena, "--piece-size=%u", (unsigned)selection->piece_size));
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static void run_and_check_messages(struct words *words)
{
    char *messages = NULL;
    size_t size = 0;
    FILE *real_stderr = stderr;
    RULE(ARRAY_PUSH(words->list, NULL) && (stderr = open_memstream(&messages, &size)), "no memory");
    optind = 0;
    int status = tracedump_main((int)words->list.count - 1, words->list.items);
    fclose(stderr);
    stderr = real_stderr;
    RULE(status == 0 || size, "status %d", status);
    output_rules_check(messages, size, FORMAT_TEXT);
    for (const char *line = messages; *line; line += strcspn(line, "\n") + 1)
        RULE(!starts_with(line, "tracedump: out of memory\n") &&
                 !starts_with(line, "tracedump: unknown option"),
             "%s", messages);
    free(messages);
}

void trial_command(struct trial *trial)
{
    static const char *const format_names[] = {"text", "jsonl", "csv"};
    struct words words = {.arena = &trial->bundle->arena};
    bool has_own_format = strstr(trial->command, "--profile") || strstr(trial->command, "--timeline");
    enum output_format format = has_own_format ? FORMAT_TEXT : trial->format;
    const char *path = arena_format(words.arena, "%s/.output", trial->bundle->directory);
    for (char *rest = arena_format(words.arena, "tracedump -j1 %s", trial->command); rest;)
        add(&words, strsep(&rest, " "));
    add_option(&words, "--format", format_names[format]);
    add_option(&words, "-o", path);
    add_input(&words, trial);
    add_selection(&words, &trial->selection);
    run_and_check_messages(&words);
    free(words.list.items);

    trial->output.items = os_read_file(path, MIB(256), &trial->output.count);
    if (!trial->output.items)
        return;
    RULE(os_remove(path), "%s", path);
    output_rules_check(trial->output.items, trial->output.count, format);
}
