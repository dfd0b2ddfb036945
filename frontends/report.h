/* A report is a sink that gathers from one or more recordings and speaks at the end. */
#ifndef FRONTENDS_REPORT_H
#define FRONTENDS_REPORT_H

#include "basis.h"
#include "console.h"

enum exit_status { EXIT_WHOLE, EXIT_PARTIAL, EXIT_FAILED };

struct report {
    /* NULL, after a complaint, if the options are wrong. */
    void *(*create)(const struct options *options);

    /* Before each recording: adds levels and flags, and fills in the sink's context, worker_open, consume
     * and worker_close, and its write if the workers' output is not for the console. False, after a
     * complaint, if the report cannot be made from this recording. */
    bool (*begin)(void *report, struct td_reader *reader, struct td_selection *selection,
                  struct td_sink *sink);

    /* After each, while its texts and images are still there. May be NULL. False when memory runs out. */
    bool (*end)(void *report, struct td_reader *reader);

    /* The last recording is still open. */
    enum exit_status (*print)(void *report, const struct basis *basis, struct console *console);
    void (*destroy)(void *report);

    const struct td_kind *const *kinds; /* what it prints, for --list-fields and --fields; ends in NULL */

    /* Those of them that it prints outside JSON Lines. NULL for the first alone. */
    const struct td_kind *const *row_kinds;

    /* For a report whose options decide its columns: their names, or NULL after a complaint. May be NULL. */
    const char *const *(*columns)(struct arena *arena, const struct options *options);

    /* For a report that prints as it goes. May be NULL. */
    void (*give_console)(void *report, struct console *console);

    /* For a report that shows errors and gaps itself: where the run is to collect them. May be NULL. */
    struct problems *(*problems)(void *report);
};

static inline enum exit_status worse(enum exit_status a, enum exit_status b)
{
    return a > b ? a : b;
}

/* The field that --sort names, among the kind's first `count`, or else `usual`. -1 after a complaint. */
int choose_sort_field(const struct options *options, const struct td_kind *kind, unsigned count, int usual);

/* Ends a text that was cut to a screenful, unless --limit asked for that. `things` are what it lists. */
void tell_of_rest(struct console *console, const struct options *options, size_t shown, size_t all,
                  const char *things);

extern const struct report check_report, top_report, profile_report, sharing_report, annotate_report,
    top_calls_report, timeline_report;

#endif
