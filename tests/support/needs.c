#include "needs.h"

#include "workspace.h"

#include <criterion/criterion.h>
#include <string.h>
#include <unistd.h>

#define PROGRAM_PREFIX "program "

static bool is_installed(const char *program)
{
    struct workspace workspace = workspace_create();
    struct command_result lookup = workspace_run(&workspace, "command -v %s", program);
    command_result_free(&lookup);
    workspace_remove(&workspace);
    return lookup.status == 0;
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
    if (strncmp(need, PROGRAM_PREFIX, strlen(PROGRAM_PREFIX)) != 0)
        cr_assert_fail("%s: unknown need '%s'", case_name, need);
    return is_installed(need + strlen(PROGRAM_PREFIX));
}

void case_needs(const char *case_name, const char *need)
{
    if (!is_met(case_name, need))
        cr_skip_test("%s needs %s", case_name, need);
}
