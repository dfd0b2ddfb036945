/* cuts.h says how a stream is divided. */
#include "core/scheduler/cuts.h"

#include "core/job/packet_sums.h"

enum {
    NEAR = 256,              /* so few bytes cost less to decode again than to search for a cut in */
    MAX_LOOK_BACK = 1 << 20, /* from a pause */
};

/* Pieces are sized so that their output is a few megabytes. Sums have none, so they need only be so many that
 * the threads finish together. */
static uint64_t choose_piece_size(const struct view *view)
{
    enum { SUMMED_PIECES = 32 };
    uint32_t levels = levels_to_decode(view->selection->levels);
    if (view->selection->asked.piece_size)
        return min_u64(view->selection->asked.piece_size, UINT64_MAX / 4);
    if (!(levels & TD_LEVEL_PACKET ? selection_sums_packets : selection_sums_flow)(view->selection))
        return levels & TD_LEVEL_INSN                          ? KIB(8)
               : levels & (TD_LEVEL_BRANCH | TD_LEVEL_ELEMENT) ? KIB(32)
                                                               : KIB(64);
    return min_u64(max_u64(size_of_all_streams(view->recording) / SUMMED_PIECES, KIB(256)), MIB(2));
}

void cutter_init(struct cutter *cutter, const struct view *view)
{
    *cutter =
        (struct cutter){view, {.inputs = view->recording->inputs.items}, choose_piece_size(view), MIB(8)};
}

static bool find_cut(struct cutter *cutter, const struct stream *stream, const struct run *run,
                     uint64_t earlier, uint64_t lowest, uint64_t highest, struct cut *cut)
{
    const struct view *view = cutter->view;
    if (!view->selection->decodes) {
        *cut = (struct cut){lowest, lowest};
        return true;
    }
    struct cut_search search = {
        view->recording,         &cutter->reader, stream,  run,
        view->selection->levels, lowest,          highest, lowest - earlier <= NEAR ? &earlier : NULL};
    return view->recording->backend->find_cut && view->recording->backend->find_cut(&search, cut);
}

/* A nearer place than `start` is looked for in spans that double, up to `limit` bytes before the offset. */
static uint64_t look_back(struct cutter *cutter, const struct stream *stream, const struct run *run,
                          uint64_t start, uint64_t offset, uint64_t limit)
{
    struct cut cut;
    if (offset > start && find_cut(cutter, stream, run, start, offset, offset, &cut))
        return cut.start;
    for (uint64_t span = NEAR; span < offset - start && span <= limit; span *= 2)
        if (find_cut(cutter, stream, run, start, offset - span, offset, &cut))
            return cut.start;
    return start;
}

uint64_t cutter_look_back(struct cutter *cutter, const struct stream *stream, const struct run *run,
                          uint64_t start, uint64_t offset)
{
    return look_back(cutter, stream, run, start, offset, UINT64_MAX);
}

struct stream_progress cutter_seek(struct cutter *cutter, const struct stream *stream, uint64_t offset)
{
    if (offset >= stream->info.bytes)
        return (struct stream_progress){offset, offset, true};
    const struct run *run = stream_run_at(stream, offset);
    return (struct stream_progress){offset, cutter_look_back(cutter, stream, run, run->begin, offset), true};
}

/* Something else comes between `offset` and what follows it in the stream. Either the next piece decodes
 * some bytes again, or this one runs on to the next cut. */
static struct cut pause_at(struct cutter *cutter, const struct piece *piece, uint64_t offset)
{
    uint64_t limit = min_u64(cutter->redo_budget, MAX_LOOK_BACK);
    struct cut cut = {look_back(cutter, piece->stream, piece->run, piece->start, offset, limit), offset};
    if (offset - cut.start <= max_u64(limit, NEAR)) {
        cutter->redo_budget -= min_u64(offset - cut.start, limit);
        return cut;
    }
    uint64_t end = min_u64(piece->run->end, piece->stream->info.bytes - piece->stream->unsettled);
    struct cut later;
    return find_cut(cutter, piece->stream, piece->run, piece->start, offset, end, &later)
               ? later
               : (struct cut){end < piece->run->end ? cut.start : end, end};
}

struct piece cutter_next(struct cutter *cutter, const struct stream *stream, struct stream_progress *progress,
                         uint64_t goal)
{
    const struct run *run = stream_run_at(stream, progress->done);
    struct piece piece = {stream,         run, max_u64(progress->start, run->begin),
                          progress->done, 0,   progress->is_fresh};
    uint64_t last_end = min_u64(run->end, selection_stream_end(cutter->view->selection, stream)),
             end = min_u64(goal, last_end);
    struct cut cut;
    if (end - piece.begin <= cutter->piece_size * 3 / 2 ||
        !find_cut(cutter, stream, run, piece.start, piece.begin + cutter->piece_size, end - 1, &cut))
        cut = end < last_end ? pause_at(cutter, &piece, end) : (struct cut){end, end};
    piece.end = min_u64(cut.from, last_end);
    if (stream->is_growing && piece.end == stream->info.bytes) /* the run may yet go on */
        cut.start = cutter_look_back(cutter, stream, run, piece.start, piece.end);
    cutter->redo_budget += 2 * (piece.end - piece.begin);
    *progress = (struct stream_progress){piece.end, cut.start, false};
    return piece;
}
