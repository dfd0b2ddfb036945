#include "support/reading.h"

#include "support/workspace.h"

#include <criterion/criterion.h>

const char *const testdata_symdirs[] = {TESTDATA "programs", NULL};

struct td_reader *open_recording(const char *path, struct td_open_options options)
{
    struct td_error error;
    options.size = sizeof options;
    struct td_reader *reader = td_reader_open(path, &options, &error);
    if (!reader)
        cr_assert_fail("opening %s: %s", path, error.message);
    return reader;
}

void select_items(struct td_reader *reader, struct td_selection selection)
{
    struct td_error error;
    selection.size = sizeof selection;
    if (td_reader_select(reader, &selection, &error) != TD_OK)
        cr_assert_fail("selecting levels %#x: %s", selection.levels, error.message);
}

const struct td_batch *next_batch(struct td_reader *reader)
{
    struct td_error error;
    const struct td_batch *batch = td_reader_next(reader, &error);
    if (!batch && error.status != TD_OK)
        cr_assert_fail("reading: %s", error.message);
    return batch;
}

void never_refill(struct td_output *output)
{
    (void)output;
    cr_assert_fail("a line asked for too much room");
}
