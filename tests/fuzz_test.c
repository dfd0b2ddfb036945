/* Replays inputs through the fuzz targets, in every way that they have. A broken rule aborts. */
#include "fuzz/target.h"
#include "support/workspace.h"

#include <criterion/criterion.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

/* Each file's name starts with that of its target. Returns the count of items checked. */
static uint64_t replay(const char *pattern)
{

    /* Reports complain of traces that give them nothing. The descriptor stays open for a sanitizer. */
    stderr = fopen("/dev/null", "w");
    glob_t found;
    cr_assert_eq(glob(pattern, 0, NULL, &found), 0, "%s", pattern);
    uint64_t item_count = 0;
    for (char **path = found.gl_pathv; *path; path++) {
        const char *file_name = strrchr(*path, '/') + 1;
        char *name = strndup(file_name, strcspn(file_name, "-."));
        const struct fuzz_target *target = fuzz_target_named(name);
        cr_assert(target, "%s names no target", *path);
        size_t size;
        char *data = read_whole_file(*path, &size);
        for (unsigned way = 0; way < fuzz_way_count(); way++)
            item_count += fuzz_target_run(target, (const uint8_t *)data, size, way);
        free(data);
        free(name);
    }
    globfree(&found);
    return item_count;
}

Test(fuzz, sound_recordings_keep_the_rules, .timeout = 600)
{
    cr_expect_gt(replay(TRACEDUMP_SOURCE_DIR "/testdata/*.data"), 0);
}

Test(fuzz, inputs_that_once_failed_keep_the_rules, .timeout = 600)
{
    cr_expect_gt(replay(TRACEDUMP_SOURCE_DIR "/tests/fuzz/inputs/*"), 0);
}
