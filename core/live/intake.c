/* Reading the pipe into the backlog. */
#include "base/os.h"
#include "core/live/state.h"
#include "core/model/spool.h"
#include "core/scheduler/threads.h"

#include <errno.h>

enum { BLOCK_SIZE = 256 << 10, FOR_EVER = -1 };

/* A portion is made when so much has come, or the writer has kept us waiting so long, since its first byte.
 */
#define PORTION_SIZE ((struct age){MIB(4), 0.01})

struct live *live_create(struct recording *recording, int pipe)
{
    struct live *live = malloc(sizeof *live);
    uint8_t *block = live ? malloc(BLOCK_SIZE) : NULL;
    if (!block) {
        free(live);
        os_close(pipe);
        return NULL;
    }
    *live = (struct live){pipe, block, *recording, .scanned = recording->perf.data_offset};
    *recording = (struct recording){0};
    scan_begin(&live->scan, &live->backlog);
    os_widen_pipe(pipe);
    return live;
}

static void end_input(struct live *live)
{
    if (!live->backlog.perf.is_growing)
        return;
    live->backlog.perf.is_growing = false;
    scan_end(&live->scan);
    os_close(live->pipe);
}

void live_free(struct live *live)
{
    if (!live)
        return;
    end_input(live);
    recording_free(&live->backlog);
    ARRAY_EACH (stream, live->streams) {
        free(stream->shown_marks.items);
        free(stream->dropped_buffers.items);
    }
    free(live->streams.items);
    free(live->resumption.streams.items);
    free(live->resumption.late_marks.items);
    output_chunks_free(live->resumption.spare_chunks);
    free(live->arrival_ages.items);
    table_free(&live->shown_messages);
    for (size_t i = 0; i < COUNT_OF(live->header_arenas); i++)
        arena_free(&live->header_arenas[i]);
    free(live->block);
    free(live);
}

void live_wait_for_end(struct live *live)
{
    live->waits_for_end = true;
}

void intake_note_additions(struct live *live)
{
    struct recording *backlog = &live->backlog;
    live->now.bytes = 0;
    ARRAY_EACH (input, backlog->inputs) {
        live->now.bytes += input->size;
        if (live->waits_for_end && input->spool)
            spool_prefer_disk(input->spool);
    }
    bool has_room = true;
    while (has_room && live->arrival_ages.count < backlog->arrivals.count)
        has_room = ARRAY_PUSH(live->arrival_ages, live->now);
    while (has_room && live->streams.count < backlog->streams.count)
        has_room = ARRAY_PUSH(live->streams, (struct live_stream){0}) &&
                   ARRAY_PUSH(live->resumption.streams,
                              (struct planned_stream){.progress.is_fresh = true, .started = true});
    recording_allocated(backlog, has_room);
}

static void read_block(struct live *live)
{
    struct recording *backlog = &live->backlog;
    struct input *input = backlog->inputs.items;
    int64_t count = os_read(live->pipe, live->block, BLOCK_SIZE);
    if (count < 0 || !input_append(input, live->block, (size_t)count)) {
        recording_fail(backlog, TD_IO_FAILED, "cannot read it: %s", strerror(errno));
        return;
    }
    backlog->perf.data_size = input->size - backlog->perf.data_offset;
    live->scanned =
        scan_records(&live->scan, input, live->scanned, input->size, count ? END_AWAITED : END_OPEN);
    if (!count)
        end_input(live);
    intake_note_additions(live);
}

/* False if no input came within the time, which is negative for no limit. */
static bool await_input(struct live *live, double seconds)
{
    if (os_await_input(live->pipe, 0))
        return true;
    double start = os_seconds();
    bool has_come = os_await_input(live->pipe, seconds < 0 ? FOR_EVER : (int)(seconds * 1000) + 1);
    live->now.seconds += os_seconds() - start;
    return has_come;
}

/* The trace's header is shown first, and decides what can be selected. */
static bool awaits_header(const struct live *live)
{
    return !live->backlog.has_aux_info && !live->scan.is_past_header &&
           !has_waited(live, (struct age){0}, LONG_PATIENCE);
}

static bool can_read(const struct live *live)
{
    return live->backlog.perf.is_growing && !live->backlog.failure.status;
}

void intake_gather(struct live *live)
{
    /* With nothing new, a portion is made only to look again at what is held back. */
    if (!can_read(live) ||
        !await_input(live, live->holds_back && !live->waits_for_end ? SHORT_PATIENCE.seconds : FOR_EVER))
        return;
    if (!live->now.bytes)
        live->now.seconds = 0; /* the wait for the header starts with its first record */
    struct age start = live->now;
    read_block(live);
    while (can_read(live) &&
           (live->waits_for_end || awaits_header(live) || !has_waited(live, start, PORTION_SIZE)))
        if (await_input(live, live->waits_for_end ? FOR_EVER : PORTION_SIZE.seconds))
            read_block(live);
}
