/* Dividing a stream into pieces that decode on their own. The pieces depend only on the file and the
 * selection, never on the number of threads. */
#ifndef CORE_RUN_CUTS_H
#define CORE_RUN_CUTS_H

#include "core/job/view.h"
#include "core/model/backend.h"

struct cutter {
    const struct view *view;
    struct stream_reader reader;
    uint64_t piece_size;
    uint64_t redo_budget; /* bytes that may yet be decoded twice, to keep strictly to file order */
};

/* How far a stream has been divided. */
struct stream_progress {
    uint64_t done;
    uint64_t start; /* where decoding must start for what lies at `done` */
    bool is_fresh;
};

void cutter_init(struct cutter *cutter, const struct view *view);

struct stream_progress cutter_seek(struct cutter *cutter, const struct stream *stream, uint64_t offset);

/* The next piece towards `goal`. It passes the goal only where the stream cannot be taken up there. */
struct piece cutter_next(struct cutter *cutter, const struct stream *stream, struct stream_progress *progress,
                         uint64_t goal);

#endif
