/* The core's own part of a job: where its batches go, and what is due along the piece in hand. */
#ifndef CORE_JOB_JOB_PRIVATE_H
#define CORE_JOB_JOB_PRIVATE_H

#include "core/job/job.h"
#include "core/job/view.h"
#include "core/job/where.h"

enum { RAW_LINE = 16 }; /* bytes */

/* Returning false stops the job. */
typedef bool batch_receiver(void *context, const struct td_batch *batch);

struct job_private {
    const struct view *view;
    batch_receiver *receive;
    void *receiver;
    void (*keep_graph)(void *receiver, struct arena *memory); /* may be NULL */
    uint64_t sequence;
    struct td_error failure;
    struct where_state where_state;

    const struct piece *piece;    /* NULL between pieces */
    struct td_span piece_offsets; /* of the items that lie in it */
    const struct buffer *next_heading;
    const struct mark *next_mark;
    uint64_t next_raw;
    struct stream_reader raw;

    struct td_item dropped;
    union td_value dropped_values[TD_MAX_FIELDS];
};

/* NULL when memory runs out. */
struct job *job_create(const struct view *view, batch_receiver *receive, void *receiver);
void job_destroy(struct job *job);

/* After a job's last task: gives out the sums that it has held back. */
void job_finish(struct job *job);

struct destination {
    batch_receiver *receive;
    void *receiver;
};

/* Sends batches elsewhere from now on, and returns where they went. */
struct destination job_redirect(struct job *job, struct destination destination);

void job_decode_piece(struct job *job, const struct piece *piece);
void emit_mark(struct job *job, const struct stream *stream, const struct mark *mark);
void emit_note(struct job *job, const struct note *note);

/* The item that opens a buffer, in storage of the caller's. */
struct heading {
    struct td_item item;
    struct td_context context;
    union td_value values[COUNT_OF(buffer_fields)];
    struct td_text name;
};
void heading_make(struct heading *heading, const struct recording *recording, const struct stream *stream,
                  const struct buffer *buffer);

#endif
