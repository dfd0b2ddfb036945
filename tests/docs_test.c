/* Each command that the manual shows after a `$` is run, and must print the lines shown under it, in order.
 */
#include "support/needs.h"
#include "support/workspace.h"

#include <criterion/criterion.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#define PROMPT "    $ "
#define INDENT "    "

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Where the first line of `output` that is `shown` ends, or NULL. */
static const char *after_line(const char *output, const char *shown)
{
    size_t size = strlen(shown);
    for (const char *at = output; (at = strstr(at, shown)); at++)
        if ((at == output || at[-1] == '\n') && at[size] == '\n')
            return at + size + 1;
    return NULL;
}

static size_t check_page(const char *path)
{
    struct workspace workspace = workspace_create();
    struct command_result result = {0};
    const char *command = NULL, *unmatched = NULL;
    size_t commands = 0;
    char *page = read_whole_file(path, NULL), *rest = page;
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (starts_with(line, PROMPT)) {
            command = line + strlen(PROMPT);
            command_result_free(&result);
            result = workspace_run(&workspace, "exec 2>&1; %s", command);
            unmatched = result.out;
            /* Status 1 is that of a damaged or empty trace, which a page shows only for what it prints. */
            bool shows_output = rest && starts_with(rest, INDENT) && !starts_with(rest, PROMPT);
            cr_expect(result.status == 0 || (result.status == 1 && shows_output), "%s: %s\n%s", path, command,
                      result.out);
            commands++;
        } else if (!starts_with(line, INDENT)) {
            unmatched = *line ? NULL : unmatched;
        } else if (unmatched && strcmp(line, INDENT "...") != 0) {
            unmatched = after_line(unmatched, line + strlen(INDENT));
            cr_expect_not_null(unmatched, "%s: %s\ndoes not print\n%s", path, command, line);
        }
    }
    command_result_free(&result);
    free(page);
    workspace_remove(&workspace);
    return commands;
}

Test(docs, commands_print_what_is_shown)
{
    test_needs("opencsd");
    test_needs("libipt");
    test_needs("capstone");
    glob_t pages;
    cr_assert_eq(glob(TRACEDUMP_SOURCE_DIR "/{README,docs/*}.md", GLOB_BRACE, NULL, &pages), 0);
    size_t commands = 0;
    for (size_t i = 0; i < pages.gl_pathc; i++)
        if (!strstr(pages.gl_pathv[i], "/fixtures.md")) /* its dollars are the syntax of case files */
            commands += check_page(pages.gl_pathv[i]);
    globfree(&pages);
    cr_expect_gt(commands, 10);
}

/* Sorted, because a newer library's kinds can bring a field forward. */
Test(docs, the_page_of_fields_is_current)
{
    test_needs("opencsd");
    test_needs("libipt");
    struct workspace workspace = workspace_create();
    struct command_result result = workspace_run(
        &workspace, "cd '%s' && diff <(scripts/make-fields tracedump | sort) <(sort docs/fields.md)",
        TRACEDUMP_SOURCE_DIR);
    cr_expect_eq(result.status, 0, "%s%s", result.out, result.err);
    command_result_free(&result);
    workspace_remove(&workspace);
}
