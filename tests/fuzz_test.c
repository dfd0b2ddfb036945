/* Replays inputs through the fuzz targets, in every way that they have. A broken rule aborts. */
#include "fuzz/target.h"
#include "support/needs.h"
#include "support/workspace.h"

#include <criterion/criterion.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

/* Returns how much was checked. */
static size_t replay(const char *target_name, const char *path)
{
    const struct fuzz_target *target = fuzz_target_named(target_name);
    cr_assert(target, "%s is no target", target_name);
    size_t size, checked = 0;
    char *data = read_whole_file(path, &size);
    for (unsigned way = 0; way < fuzz_way_count(target); way++)
        checked += fuzz_target_run(target, (const uint8_t *)data, size, way);
    free(data);
    return checked;
}

/* Each file's name starts with that of its target. */
static void replay_each(const char *pattern)
{
    glob_t found;
    cr_assert_eq(glob(pattern, 0, NULL, &found), 0, "%s", pattern);
    for (char **path = found.gl_pathv; *path; path++) {
        const char *file_name = strrchr(*path, '/') + 1;
        char *name = strndup(file_name, strcspn(file_name, "-."));
        cr_expect_gt(replay(name, *path), 0, "%s", *path);
        free(name);
    }
    globfree(&found);
}

Test(fuzz, sound_recordings_keep_the_rules, .timeout = 600)
{
    replay_each(TESTDATA "*.data");
    for (const char *const *name = (const char *const[]){"where", "calls", "memo", "arrow", NULL}; *name;
         name++)
        cr_expect_gt(replay(*name, TESTDATA "pt-crash.data") + replay(*name, TESTDATA "etm-crash.data"), 0,
                     "%s", *name);
}

static bool checks_something(const struct fuzz_target *target, unsigned way, const char *path)
{
    size_t size;
    char *data = read_whole_file(path, &size);
    size_t checked = fuzz_target_run(target, (const uint8_t *)data, size, way);
    free(data);
    return checked > 0;
}

/* A way whose options or selection are refused would pass whatever the input. */
Test(fuzz, every_way_checks_something, .timeout = 600)
{
    test_needs("opencsd");
    test_needs("libipt");
    for (const char *const *name =
             (const char *const[]){"snapshot", "where", "archive", "calls", "memo", "arrow", NULL};
         *name; name++) {
        const struct fuzz_target *target = fuzz_target_named(*name);
        for (unsigned way = 0; way < fuzz_way_count(target); way++)
            cr_expect(checks_something(target, way, TESTDATA "pt.data") ||
                          checks_something(target, way, TESTDATA "etm.data") ||
                          checks_something(target, way, TESTDATA "spe-sharing.data"),
                      "way %u of %s", way, *name);
    }
}

Test(fuzz, inputs_that_once_failed_keep_the_rules, .timeout = 600)
{
    replay_each(TRACEDUMP_SOURCE_DIR "/tests/fuzz/inputs/*");
}
