#include "calls/event_queue.h"

#include "base/os.h"

#include <errno.h>

static void write_events(struct event_queue *queue, size_t count)
{
    if (queue->error)
        return;
    if (!queue->has_file)
        queue->has_file = (queue->file = os_open_temporary()) >= 0;
    if (!queue->has_file || !os_write(queue->file, queue->buffer, count * sizeof *queue->buffer))
        queue->error = errno;
}

void event_queue_write_buffer(struct event_queue *queue)
{
    write_events(queue, QUEUE_BUFFER_EVENTS);
}

void event_queue_insert(struct event_queue *queue, struct track_event event, uint64_t count, uint64_t rank)
{
    struct inserted_event inserted = {event, count, rank, queue->inserted.count};
    if (!ARRAY_PUSH(queue->inserted, inserted))
        queue->error = ENOMEM;
}

static int compare_inserted(const void *left, const void *right)
{
    const struct inserted_event *a = left, *b = right;
    if (a->before != b->before)
        return compare_u64(a->before, b->before);
    return a->rank != b->rank ? compare_u64(b->rank, a->rank) : compare_u64(a->serial, b->serial);
}

/* Fills the buffer with the events from a number on. */
static bool read_events(struct event_queue *queue, uint64_t first)
{
    size_t size = min_u64(queue->count - first, QUEUE_BUFFER_EVENTS) * sizeof *queue->buffer;
    if (queue->has_file &&
        os_read_at(queue->file, queue->buffer, size, first * sizeof *queue->buffer) != (int64_t)size)
        queue->error = EIO;
    return !queue->error;
}

void event_queue_play(struct event_queue *queue,
                      bool (*take)(void *context, const struct track_event *events, size_t count),
                      void *context)
{
    if (queue->has_file)
        write_events(queue, queue->count % QUEUE_BUFFER_EVENTS);
    ARRAY_SORT(queue->inserted, compare_inserted);
    size_t next = 0;
    for (uint64_t at = 0, end; at < queue->count; at = end) {
        size_t index = at % QUEUE_BUFFER_EVENTS;
        if (!index && !read_events(queue, at))
            return;
        for (; next < queue->inserted.count && queue->inserted.items[next].before == at; next++)
            take(context, &queue->inserted.items[next].event, 1);
        end = min_u64(at - index + QUEUE_BUFFER_EVENTS,
                      next < queue->inserted.count ? queue->inserted.items[next].before : queue->count);
        if (!take(context, queue->buffer + index, end - at))
            return;
    }
}

void event_queue_free(struct event_queue *queue)
{
    if (queue->has_file)
        os_close(queue->file);
    free(queue->inserted.items);
}
