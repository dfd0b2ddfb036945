/* The shared library exports what the headers declare, and nothing else. */
#include "support/workspace.h"

#include <criterion/criterion.h>

Test(exports, each_public_function_is_named_under_a_version)
{
    struct workspace workspace = workspace_create();
    struct command_result result =
        workspace_run(&workspace,
                      "cd '%s' && diff <(cat include/tracedump/*.h | tr '\\n' ' ' | grep -oP 'TD_API "
                      "[^;#]*?\\b\\Ktd_\\w+(?=\\)?\\()' | "
                      "sort) <(grep -oP '\\btd_\\w+(?=;)' scripts/cmake/exports.map | sort)",
                      TRACEDUMP_SOURCE_DIR);
    cr_expect_eq(result.status, 0,
                 "add each name after a < to the last version in scripts/cmake/exports.map:\n%s%s",
                 result.out, result.err);
    command_result_free(&result);
    workspace_remove(&workspace);
}
