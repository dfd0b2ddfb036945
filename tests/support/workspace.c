#include "workspace.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <fixture_builder.h>
#include <ftw.h>
#include <glob.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SECONDS_ALLOWED "60"
#define MISHAPS_FILE ".mishaps" /* a sanitizer adds a dot and a process ID */

/* Criterion's own assertions report each success to the runner, which is slow in a loop. */
#define REQUIRE(condition, path)                                                                             \
    do {                                                                                                     \
        if (!(condition)) {                                                                                  \
            cr_assert_fail("%s: %s", path, strerror(errno));                                                 \
            abort();                                                                                         \
        }                                                                                                    \
    } while (0)

struct workspace_path workspace_path(const struct workspace *workspace, const char *name)
{
    struct workspace_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", workspace->directory, name);
    return path;
}

struct workspace workspace_create(void)
{
    struct workspace workspace;
    const char *parent = getenv("TMPDIR");
    snprintf(workspace.directory, sizeof workspace.directory, "%s/tracedump-test-XXXXXX",
             parent && *parent ? parent : "/tmp");
    REQUIRE(mkdtemp(workspace.directory), workspace.directory);
    struct workspace_path link = workspace_path(&workspace, "testdata");
    REQUIRE(symlink(TRACEDUMP_SOURCE_DIR "/testdata", link.text) == 0, link.text);
    link = workspace_path(&workspace, "corpus");
    REQUIRE(symlink(CORPUS_FOLDER, link.text) == 0, link.text);
    return workspace;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position)
{
    (void)status, (void)kind, (void)position;
    return remove(path);
}

void workspace_remove(const struct workspace *workspace)
{
    REQUIRE(nftw(workspace->directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0, workspace->directory);
}

struct workspace_path workspace_build(const struct workspace *workspace, const char *name,
                                      const char *description)
{
    struct workspace_path path = workspace_path(workspace, name);
    for (char *slash = path.text + strlen(workspace->directory); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        REQUIRE(mkdir(path.text, 0700) == 0 || errno == EEXIST, path.text);
        *slash = '/';
    }
    struct fixture_error error;
    if (!fixture_build(description, workspace->directory, path.text, &error))
        cr_assert_fail("building %s: %s\n%s", name, error.message, description + strspn(description, "\n"));
    return path;
}

static int run_shell(const struct workspace *workspace, const char *command, const char *out, const char *err)
{
    /* The build-id cache, locale and debuginfod servers of whoever runs the tests must play no part. */
    const char *script =
        "cd \"$1\" || exit; HOME=$1 PATH=${PROGRAMS:-${2%/*}}:$PATH\n"
        "unset CDPATH DEBUGINFOD_URLS LANGUAGE; export LC_ALL=C\n"
        "export MISHAPS=$1/" MISHAPS_FILE " BASH_ENV=$4\n"
        "for tool in A UB T; do\n"
        "    options=${tool}SAN_OPTIONS; export $options=\"${!options} log_path='$MISHAPS'\"\n"
        "done\n"
        ". \"$4\"; eval \"$3\"$'\\nexit'";
    const char *preamble = TRACEDUMP_SOURCE_DIR "/tests/support/shell.bash";
    const char *arguments[] = {
        "timeout",         SECONDS_ALLOWED, "bash",   "-c", script, "bash", workspace->directory,
        TRACEDUMP_PROGRAM, command,         preamble, NULL};
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, out, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, err, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t child = 0;
    errno = posix_spawnp(&child, arguments[0], &files, NULL, (char *const *)arguments, environ);
    REQUIRE(errno == 0, arguments[0]);
    posix_spawn_file_actions_destroy(&files);
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child, command);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* ASan writes one line for any program that uses fibers, or several if threads start theirs at once. */
static bool is_harmless(const char *mishaps)
{
    for (const char *end; (end = strchr(mishaps, '\n')); mishaps = end + 1) {
        const char *warning = strstr(mishaps, "fully support makecontext");
        if (!warning || warning > end)
            return false;
    }
    return !*mishaps;
}

static void expect_no_mishaps(const struct workspace *workspace, const char *command)
{
    glob_t found;
    if (glob(workspace_path(workspace, MISHAPS_FILE "*").text, 0, NULL, &found) != 0)
        return;
    for (char **path = found.gl_pathv; *path; path++) {
        char *mishaps = read_whole_file(*path, NULL);
        if (!is_harmless(mishaps))
            cr_expect_fail("$ %s\n%.6000s", command, mishaps);
        free(mishaps);
        REQUIRE(remove(*path) == 0, *path);
    }
    globfree(&found);
}

struct command_result workspace_run(const struct workspace *workspace, const char *format, ...)
{
    char *command = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&command, format, arguments);
    va_end(arguments);
    REQUIRE(length >= 0, format);

    struct workspace_path out = workspace_path(workspace, ".stdout");
    struct workspace_path err = workspace_path(workspace, ".stderr");
    int status = run_shell(workspace, command, out.text, err.text);
    expect_no_mishaps(workspace, command);
    free(command);
    size_t out_size, err_size;
    struct command_result result = {.status = status,
                                    .out = read_whole_file(out.text, &out_size),
                                    .err = read_whole_file(err.text, &err_size)};
    result.has_nul = strlen(result.out) < out_size || strlen(result.err) < err_size;
    return result;
}

void command_result_free(struct command_result *result)
{
    free(result->out);
    free(result->err);
}

char *read_whole_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    struct stat status;
    REQUIRE(file && fstat(fileno(file), &status) == 0, path);
    size_t length = (size_t)status.st_size;
    char *contents = calloc(length + 1, 1);
    REQUIRE(contents && fread(contents, 1, length, file) == length, path);
    fclose(file);
    if (size)
        *size = length;
    return contents;
}

void write_whole_file(const char *path, const void *data, size_t size)
{
    FILE *file = fopen(path, "wb");
    REQUIRE(file && fwrite(data, 1, size, file) == size && fclose(file) == 0, path);
}
