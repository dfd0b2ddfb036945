/* A timeline's begins and ends, kept until the trace has been read. A caller can come to light long after its
 * begin was due, and viewers want each track in order. Beyond a small buffer they wait in a temporary file.
 */
#ifndef CALLS_EVENT_QUEUE_H
#define CALLS_EVENT_QUEUE_H

#include "base/array.h"

struct track_event {
    uint64_t ticks;
    uint32_t frame;
    uint32_t track : 31, begins : 1;
};

struct inserted_event {
    struct track_event event;
    uint64_t before; /* the number of another event */
    uint64_t rank;
    size_t serial;
};

enum { QUEUE_BUFFER_EVENTS = 16 * 1024 };

/* Zero it to start. */
struct event_queue {
    uint64_t count;
    int error; /* an errno, once events have been lost */
    int file;
    bool has_file;
    ARRAY(struct inserted_event) inserted;
    struct track_event buffer[QUEUE_BUFFER_EVENTS];
};

void event_queue_write_buffer(struct event_queue *queue);

static inline void event_queue_add(struct event_queue *queue, struct track_event event)
{
    queue->buffer[queue->count++ % QUEUE_BUFFER_EVENTS] = event;
    if (UNLIKELY(queue->count % QUEUE_BUFFER_EVENTS == 0))
        event_queue_write_buffer(queue);
}

/* Puts an event where `count` once stood, ahead of any there that have a lower rank. Another must be added
 * after it. */
void event_queue_insert(struct event_queue *queue, struct track_event event, uint64_t count, uint64_t rank);

/* Hands over all the events in order, once, until `take` is false. */
void event_queue_play(struct event_queue *queue,
                      bool (*take)(void *context, const struct track_event *events, size_t count),
                      void *context);

void event_queue_free(struct event_queue *queue);

#endif
