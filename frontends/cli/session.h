/* One recording, run through one sink: with the progress bar, and the folded errors on standard error. */
#ifndef CLI_SESSION_H
#define CLI_SESSION_H

#include "report.h"

/* NULL after a complaint. */
struct td_reader *session_open(const struct options *options, const char *file);

/* False after a complaint. */
bool session_select(struct td_reader *reader, const struct td_selection *selection);

struct session {
    const struct options *options;
    struct console *console;
    struct td_reader *reader;
    const char *file;
    bool lists_errors;     /* on standard error */
    bool lists_gaps;       /* the same, where the output has no place for them */
    struct basis *basis;   /* a report's, which the run adds to; else NULL */
    struct problems *kept; /* also gets the run's errors and gaps, in its own scope; may be NULL */
};

enum exit_status session_run(const struct session *session, const struct td_sink *sink);

/* Puts on standard error those that the session lists. Returns whether any is an error. */
bool session_list_problems(const struct session *session, struct problems *problems);

#endif
