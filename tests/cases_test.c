/* Runs each tests/cases/AREA/NAME.case. The variable CASES narrows them: CASES='spe/bad*'. */
#include "support/case_file.h"
#include "support/workspace.h"

#include <criterion/criterion.h>
#include <criterion/parameterized.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

static void free_paths(struct criterion_test_params *parameters)
{
    cr_free(parameters->params);
}

ParameterizedTestParameters(cases, give_the_expected_output)
{
    const char *wanted = getenv("CASES");
    struct workspace_path pattern;
    snprintf(pattern.text, sizeof pattern.text, "%s/tests/cases/%s.case", TRACEDUMP_SOURCE_DIR,
             wanted ? wanted : "*/*");
    /* With no match the pattern stands in for a path, and fails as a missing file. */
    glob_t found;
    if (glob(pattern.text, GLOB_NOCHECK, NULL, &found) != 0)
        abort();
    size_t count = found.gl_pathc;
    struct workspace_path *paths = cr_calloc(count, sizeof *paths);
    for (size_t i = 0; i < count; i++)
        snprintf(paths[i].text, sizeof paths[i].text, "%s", found.gl_pathv[i]);
    globfree(&found);
    return cr_make_param_array(struct workspace_path, paths, count, free_paths);
}

ParameterizedTest(struct workspace_path *path, cases, give_the_expected_output)
{
    case_file_run(path->text);
}
