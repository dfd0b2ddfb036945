/*
 * A temporary directory in which a test builds fixtures and runs commands as a user would.
 * It holds links named `testdata` and `corpus`, and its commands find `tracedump` on their PATH.
 * PROGRAMS in the environment names another build's folder to find it in.
 * A function here that cannot do its job fails the Criterion test that called it.
 */
#ifndef TESTS_WORKSPACE_H
#define TESTS_WORKSPACE_H

#include <stdbool.h>
#include <stddef.h>

#define TESTDATA TRACEDUMP_SOURCE_DIR "/testdata/"

/* Public recordings, which are not part of the project and may be absent. */
#define CORPUS_FOLDER TRACEDUMP_SOURCE_DIR "/../shared/corpus"

enum { WORKSPACE_PATH_SIZE = 1024 };

struct workspace {
    char directory[WORKSPACE_PATH_SIZE / 2];
};

struct workspace_path {
    char text[WORKSPACE_PATH_SIZE];
};

struct command_result {
    int status; /* As a shell reports it: 128 + N after signal N, and 124 when time ran out. */
    char *out;
    char *err;
    bool has_nul; /* One of those two goes on past a NUL. */
};

struct workspace workspace_create(void);
void workspace_remove(const struct workspace *workspace);
struct workspace_path workspace_path(const struct workspace *workspace, const char *name);

/* Builds a description (docs/fixtures.md) as the file `name`, making the folders that it names. */
struct workspace_path workspace_build(const struct workspace *workspace, const char *name,
                                      const char *description);

/* Runs a bash command line there, with empty standard input and a minute to finish. The test fails if any
 * part of the line is not found, crashes, draws a sanitizer's report or gives cmp or diff two empty inputs,
 * wherever its output and status go. */
__attribute__((format(printf, 2, 3))) struct command_result workspace_run(const struct workspace *workspace,
                                                                          const char *format, ...);
void command_result_free(struct command_result *result);

/* The file's bytes and a NUL, for the caller to free. `size` may be NULL. */
char *read_whole_file(const char *path, size_t *size);
void write_whole_file(const char *path, const void *data, size_t size);

#endif
