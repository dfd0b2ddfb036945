/* A timeline's begins and ends, kept until the trace has been read. A caller can come to light long after its
 * begin was due, and viewers want each track in order. Beyond a small buffer they wait in a temporary file.
 */
#ifndef CALLS_BACKLOG_H
#define CALLS_BACKLOG_H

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

enum { BACKLOG_BUFFER_EVENTS = 16 * 1024 };

/* Zero it to start. */
struct backlog {
    uint64_t count;
    int error; /* an errno, once events have been lost */
    int file;
    bool has_file;
    ARRAY(struct inserted_event) inserted;
    struct track_event buffer[BACKLOG_BUFFER_EVENTS];
};

void backlog_write_buffer(struct backlog *backlog);

static inline void backlog_add(struct backlog *backlog, struct track_event event)
{
    backlog->buffer[backlog->count++ % BACKLOG_BUFFER_EVENTS] = event;
    if (UNLIKELY(backlog->count % BACKLOG_BUFFER_EVENTS == 0))
        backlog_write_buffer(backlog);
}

/* Puts an event where `count` once stood, ahead of any there that have a lower rank. Another must be added
 * after it. */
void backlog_insert(struct backlog *backlog, struct track_event event, uint64_t count, uint64_t rank);

/* Hands over all the events in order, once, until `take` is false. */
void backlog_play(struct backlog *backlog,
                  bool (*take)(void *context, const struct track_event *events, size_t count), void *context);

void backlog_free(struct backlog *backlog);

#endif
