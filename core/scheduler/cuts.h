/* Dividing a stream into pieces, which any thread can decode in any order.
 *
 * A piece owns the items from `begin` to `end`, but a decoder cannot start at just any byte. The backend's
 * find_cut gives places where it can: decoding from a cut's `start` yields exactly the items at or after its
 * `from`. So each piece begins at a cut's `from` and is decoded from its `start`, and a piece never crosses
 * the end of a run. A piece ends for one of two reasons:
 *
 * - It is large enough. The cutter takes the first cut after `piece_size` bytes, which costs nothing.
 * - The next buffer in the file is another stream's, and the output keeps to file order. The stream must then
 *   pause at the end of its buffer, which is seldom a cut. So the next piece starts at the last cut
 *   before the pause, and decodes the bytes in between again. Many small buffers with no cut among them
 *   would make that quadratic, so it is paid for from a budget that grows with the bytes decoded. When the
 *   budget runs out, the piece goes on to the next cut instead, and its items come ahead of the other
 *   stream's.
 *
 * A slice that begins in mid-stream looks back for a cut in the same way. The pieces depend only on the file
 * and the selection, never on the number of threads. */
#ifndef CORE_SCHEDULER_CUTS_H
#define CORE_SCHEDULER_CUTS_H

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
    bool is_fresh;  /* no piece has been made yet */
};

static inline uint64_t size_of_all_streams(const struct recording *recording)
{
    uint64_t size = 0;
    ARRAY_EACH (stream, recording->streams)
        size += stream->info.bytes;
    return size;
}

void cutter_init(struct cutter *cutter, const struct view *view);

/* The progress of a stream that is to be shown from `offset` on. */
struct stream_progress cutter_seek(struct cutter *cutter, const struct stream *stream, uint64_t offset);

/* Returns a place from which decoding gives the items at `offset`. `start` is one already. */
uint64_t cutter_look_back(struct cutter *cutter, const struct stream *stream, const struct run *run,
                          uint64_t start, uint64_t offset);

/* The next piece towards `goal`. It passes the goal only where the stream cannot be taken up there. */
struct piece cutter_next(struct cutter *cutter, const struct stream *stream, struct stream_progress *progress,
                         uint64_t goal);

#endif
