/* One use of one input: through the library's calls (library_trials.c), or as a command (command_trial.c). */
#ifndef FUZZ_TRIAL_H
#define FUZZ_TRIAL_H

#include "base/array.h"
#include "base/style.h"
#include "bundle.h"
#include "item_rules.h"

enum {
    CONTAINER_LEVELS = TD_LEVEL_OVERVIEW | TD_LEVEL_HEADER | TD_LEVEL_PERF_RECORD,
    MAX_LINES = 16, /* of the bundle's files `settings`, `where` and `columns` */
};

/* Lists end in NULL. */
struct trial {
    struct bundle *bundle;
    struct td_open_options open;
    struct td_selection selection;
    enum output_format format;
    const char *const *columns; /* of an export, or NULL */
    const char *command;        /* options, parted by spaces */

    struct item_rules rules;
    ARRAY(char) output;
    bool is_cut_short; /* the output is only the start of the whole */
};

void trial_dump(struct trial *trial);
void trial_pull(struct trial *trial);
void trial_export(struct trial *trial);
void trial_extract(struct trial *trial);
void trial_command(struct trial *trial);

#endif
