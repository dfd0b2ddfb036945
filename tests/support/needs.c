#include "needs.h"

#include "workspace.h"

#include <criterion/criterion.h>
#include <string.h>
#include <unistd.h>

#define PROGRAM_PREFIX "program "

static bool succeeds(const char *command, const char *argument)
{
    struct workspace workspace = workspace_create();
    struct command_result result = workspace_run(&workspace, "%s %s", command, argument);
    command_result_free(&result);
    workspace_remove(&workspace);
    return result.status == 0;
}

static bool is_met(const char *case_name, const char *need)
{
    const struct {
        const char *name;
        bool is_met;
    } needs[] = {{"corpus", access(CORPUS_FOLDER, R_OK) == 0},
                 {"opencsd", TD_WITH_OPENCSD},
                 {"libipt", TD_WITH_LIBIPT},
                 {"capstone", TD_WITH_CAPSTONE},
                 {"no opencsd", !TD_WITH_OPENCSD},
                 {"no libipt", !TD_WITH_LIBIPT}};
    for (size_t i = 0; i < sizeof needs / sizeof needs[0]; i++)
        if (strcmp(needs[i].name, need) == 0)
            return needs[i].is_met;
    if (strcmp(need, "perf events") == 0) /* the kernel may forbid them */
        return succeeds("perf record -q -N -e cpu-clock --", "true");
    if (strncmp(need, PROGRAM_PREFIX, strlen(PROGRAM_PREFIX)) != 0)
        cr_assert_fail("%s: unknown need '%s'", case_name, need);
    return succeeds("command -v", need + strlen(PROGRAM_PREFIX));
}

void case_needs(const char *case_name, const char *need)
{
    if (!is_met(case_name, need))
        cr_skip_test("%s needs %s", case_name, need);
}
