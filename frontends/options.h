/* The command line, parsed. */
#ifndef FRONTENDS_OPTIONS_H
#define FRONTENDS_OPTIONS_H

#include "base/arena.h"
#include "base/style.h"

enum action {
    ACTION_DUMP, /* the overview too */
    ACTION_CHECK,
    ACTION_TOP,
    ACTION_PROFILE,
    ACTION_ANNOTATE,
    ACTION_TIMELINE,
    ACTION_EXTRACT,
    ACTION_LIST_FIELDS,
    ACTION_HELP,
    ACTION_VERSION,
};

/* A text option that was not given is NULL. */
struct options {
    struct arena arena;
    enum action action;
    const char *const *files; /* at least one; ends in NULL */
    size_t baseline_count;    /* the first so many of them are those of --baseline */
    const char *output;
    struct td_open_options open;
    struct td_selection selection;
    struct print_style style;
    unsigned threads;
    bool verbose;

    const char *top_key, *sort;
    bool has_limit;
    uint64_t limit;
    const char *profile, *binary, *event;
    const char *weight;
    uint64_t min_call; /* nanoseconds, or else instructions */
    bool min_call_is_time;
    const char *annotated, *const *source_dirs;
    const char *extract_directory;
};

/* How many of `count` rows a report shows. Without --limit, text has `screenful` and other formats have all.
 */
static inline size_t rows_to_show(const struct options *options, size_t count, size_t screenful)
{
    uint64_t limit = options->has_limit                     ? options->limit
                     : options->style.format == FORMAT_TEXT ? screenful
                                                            : 0;
    return limit && limit < count ? limit : count;
}

#endif
