#include "calls/backlog.h"

#include "base/os.h"

#include <errno.h>

static void write_events(struct backlog *backlog, size_t count)
{
    if (backlog->error)
        return;
    if (!backlog->has_file)
        backlog->has_file = (backlog->file = os_open_temporary()) >= 0;
    if (!backlog->has_file || !os_write(backlog->file, backlog->buffer, count * sizeof *backlog->buffer))
        backlog->error = errno;
}

void backlog_write_buffer(struct backlog *backlog)
{
    write_events(backlog, BACKLOG_BUFFER_EVENTS);
}

void backlog_insert(struct backlog *backlog, struct track_event event, uint64_t count, uint64_t rank)
{
    struct inserted_event inserted = {event, count, rank, backlog->inserted.count};
    if (!ARRAY_PUSH(backlog->inserted, inserted))
        backlog->error = ENOMEM;
}

static int compare_inserted(const void *left, const void *right)
{
    const struct inserted_event *a = left, *b = right;
    if (a->before != b->before)
        return compare_u64(a->before, b->before);
    return a->rank != b->rank ? compare_u64(b->rank, a->rank) : compare_u64(a->serial, b->serial);
}

/* Fills the buffer with the events from a number on. */
static bool read_events(struct backlog *backlog, uint64_t first)
{
    size_t size = min_u64(backlog->count - first, BACKLOG_BUFFER_EVENTS) * sizeof *backlog->buffer;
    if (backlog->has_file &&
        os_read_at(backlog->file, backlog->buffer, size, first * sizeof *backlog->buffer) != (int64_t)size)
        backlog->error = EIO;
    return !backlog->error;
}

void backlog_play(struct backlog *backlog,
                  bool (*take)(void *context, const struct track_event *events, size_t count), void *context)
{
    if (backlog->has_file)
        write_events(backlog, backlog->count % BACKLOG_BUFFER_EVENTS);
    ARRAY_SORT(backlog->inserted, compare_inserted);
    size_t next = 0;
    for (uint64_t at = 0, end; at < backlog->count; at = end) {
        size_t index = at % BACKLOG_BUFFER_EVENTS;
        if (!index && !read_events(backlog, at))
            return;
        for (; next < backlog->inserted.count && backlog->inserted.items[next].before == at; next++)
            take(context, &backlog->inserted.items[next].event, 1);
        end = min_u64(at - index + BACKLOG_BUFFER_EVENTS,
                      next < backlog->inserted.count ? backlog->inserted.items[next].before : backlog->count);
        if (!take(context, backlog->buffer + index, end - at))
            return;
    }
}

void backlog_free(struct backlog *backlog)
{
    if (backlog->has_file)
        os_close(backlog->file);
    free(backlog->inserted.items);
}
