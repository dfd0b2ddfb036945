/* Live input through the public API. One thread writes the pipe and reads it, so a call that waited for more
 * than it should would never return. */
#include "support/reading.h"
#include "support/workspace.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>
#include <tracedump/tracedump.h>
#include <unistd.h>

struct feeding {
    struct td_reader *reader;
    int writer;
    char *bytes;
    size_t size, sent;
};

/* Opens a reader on the first of two buffers. */
static struct feeding open_first_half(void)
{
    struct workspace workspace = workspace_create();
    struct workspace_path path = workspace_build(
        &workspace, "perf.data",
        "file pipe; spe; trace { spe.load pc=0x100 }; comm halfway; trace { spe.load pc=0x200 }");
    struct feeding feeding = {0};
    feeding.bytes = read_whole_file(path.text, &feeding.size);
    workspace_remove(&workspace);
    feeding.sent = (size_t)((char *)memmem(feeding.bytes, feeding.size, "halfway", 7) - feeding.bytes);
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    feeding.writer = ends[1];
    cr_assert_eq(write(feeding.writer, feeding.bytes, feeding.sent), (ssize_t)feeding.sent);
    struct td_open_options options = {.size = sizeof options, .flags = TD_OPEN_LIVE};
    feeding.reader = td_reader_open_fd(ends[0], &options, NULL);
    close(ends[0]);
    cr_assert_not_null(feeding.reader);
    return feeding;
}

static void send_rest(struct feeding *feeding)
{
    size_t size = feeding->size - feeding->sent;
    cr_assert_eq(write(feeding->writer, feeding->bytes + feeding->sent, size), (ssize_t)size);
    close(feeding->writer);
    free(feeding->bytes);
}

static enum td_status select_packets(struct td_reader *reader, uint64_t tail)
{
    struct td_selection selection = {.size = sizeof selection,
                                     .levels = TD_LEVEL_PACKET,
                                     .tail = tail,
                                     .where = (const char *[]){"name=PC", NULL}};
    return td_reader_select(reader, &selection, NULL);
}

/* The address in the next batch that has a packet, or 0 at the end. */
static uint64_t next_address(struct td_reader *reader, uint64_t *sequence)
{
    for (const struct td_batch *batch; (batch = next_batch(reader));)
        for (const struct td_item *item = batch->items; item < batch->items + batch->count; item++)
            if (item->kind->level == TD_LEVEL_PACKET) {
                *sequence = batch->sequence;
                return item->values[0].number;
            }
    return 0;
}

/* Every test's timeout must be the same. Criterion leaks if a shorter one starts while a longer one runs, and
 * that fails the run under ASan. */
Test(live, gives_packets_before_the_pipe_ends_and_only_once, .timeout = 600)
{
    struct feeding feeding = open_first_half();
    uint64_t first = 0, second = 0;
    cr_assert_eq(select_packets(feeding.reader, 0), TD_OK);
    cr_expect_eq(next_address(feeding.reader, &first), 0x100);
    send_rest(&feeding);
    cr_expect_eq(next_address(feeding.reader, &second), 0x200);
    cr_expect_gt(second, first);
    cr_expect_eq(next_address(feeding.reader, &second), 0);
    cr_expect_eq(td_reader_stream(feeding.reader, 0)->buffer_count, 2);
    cr_expect_eq(select_packets(feeding.reader, 0), TD_BAD_CALL);
    td_reader_close(feeding.reader);
}

Test(live, a_selection_of_the_whole_reads_to_the_end_and_can_be_made_again, .timeout = 600)
{
    struct feeding feeding = open_first_half();
    uint64_t sequence;
    send_rest(&feeding);
    cr_assert_eq(select_packets(feeding.reader, 1), TD_OK);
    cr_expect_eq(next_address(feeding.reader, &sequence), 0x200);
    cr_assert_eq(select_packets(feeding.reader, 0), TD_OK);
    cr_expect_eq(next_address(feeding.reader, &sequence), 0x100);
    td_reader_close(feeding.reader);
}

Test(live, closes_while_the_pipe_is_open, .timeout = 600)
{
    struct feeding feeding = open_first_half();
    uint64_t sequence;
    cr_assert_eq(select_packets(feeding.reader, 0), TD_OK);
    cr_expect_eq(next_address(feeding.reader, &sequence), 0x100);
    td_reader_close(feeding.reader);
    close(feeding.writer);
    free(feeding.bytes);
}
