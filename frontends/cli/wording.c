#include "cli/wording.h"

#include <stddef.h>

/* clang-format off */
const char *const option_wording[] = {
    "with `symdirs`", "with --symdir DIR",
    "none of `symdirs`", "no --symdir",
    "in `images` as", "with --image",
    "with `vmlinux`", "with --vmlinux FILE",
    "with `buildid_dir`", "with --buildid-dir DIR",
    "`buildid_dir`", "--buildid-dir",
    "in `settings` as", "as --set",
    "the `settings` entry", "--set",
    "`settings`", "--set",
    "set `raw_format` to its format", "add -r and a --dump-spe, --dump-etm or --dump-pt option",
    "name it in `raw_format`", "add --dump-spe, --dump-etm or --dump-pt",
    "`td_reader_open_fd`", "`tracedump -`",
    "`raw_format`", "-r",
    "`td_reader_extract`", "--extract",
    "a selection with no `format`", "--dump",
    "a selection without `TD_SELECT_BRIEF`", "--verbose",
    "the levels `raw` and `packet` show", "--dump raw,packet shows",
    "select the level `raw`", "tracedump --dump raw FILE",
    "select the level `packet`", "tracedump --dump packet FILE",
    "select the level `records`", "tracedump --records FILE",
    "look for `gap` and `error` items", "--check",
    "the level `packet`", "--dump packet",
    "the level `raw`", "--dump raw",
    "the level `records`", "--records",
    "`cpus`", "--cpu",
    "`pids`", "--pid",
    "`tids`", "--tid",
    "`ids`", "--id",
    "`times`", "--time",
    "`offsets`", "--offset",
    NULL,
};
/* clang-format on */
