/* The stream is probed at intervals. Only if time rises from each probe to the next is it taken to rise in
 * between: a damaged or spliced stream is decoded whole. */
#include "core/scheduler/time_search.h"

#include "core/job/job_private.h"

enum { PROBES = 64, PROBE_SIZE = 1024, WORTHWHILE_SIZE = 1 << 20 };

static bool note_first_time(void *found, const struct td_batch *batch)
{
    uint64_t *time = found;
    for (size_t i = 0; i < batch->count && *time == NO_TIME; i++)
        if (batch->items[i].context->known & TD_KNOWN_TIME && batch->items[i].kind->level == TD_LEVEL_PACKET)
            *time = batch->items[i].context->time;
    return true;
}

/* Uneven, so that the probes cannot fall in step with a stream that repeats itself. */
static uint64_t probe_offset(uint64_t begin, uint64_t step, size_t index)
{
    return begin + index * step + (index ? table_hash((struct table_key){index, step}) % (step / 2) : 0);
}

static bool probe(struct cutter *cutter, struct job *job, const struct stream *stream, uint64_t begin,
                  uint64_t step, uint64_t times[PROBES])
{
    for (size_t i = 0; i < PROBES; i++) {
        times[i] = NO_TIME;
        job_redirect(job, (struct destination){note_first_time, &times[i]});
        struct stream_progress progress = cutter_seek(cutter, stream, probe_offset(begin, step, i));
        const struct run *run = stream_run_at(stream, progress.done);
        if (progress.done - progress.start > step)
            return false;
        job_decode_piece(job, &(struct piece){stream, run, progress.start, progress.done,
                                              min_u64(progress.done + PROBE_SIZE, run->end), false});
        job_flush(job);
        if (times[i] == NO_TIME || (i && times[i] <= times[i - 1]))
            return false;
    }
    return true;
}

void narrow_to_times(struct cutter *cutter, const struct stream *stream, uint64_t *begin, uint64_t *end)
{
    const struct view *view = cutter->view;
    if (!view->selection->asked.times.count || view->recording->trace.mixes_cpus ||
        *end < add_saturating(*begin, WORTHWHILE_SIZE))
        return;
    struct td_span wanted = *view->selection->asked.times.spans;
    struct selection packets = *view->selection;
    packets.levels = TD_LEVEL_PACKET;
    packets.filters_items = false;
    packets.where = NULL;
    packets.tests_records = false;
    struct view probing = *view;
    probing.selection = &packets;
    struct job *job = job_create(&probing, NULL, NULL);

    uint64_t times[PROBES], size = UINT64_MAX;
    while (job && *end - *begin >= WORTHWHILE_SIZE && *end - *begin <= size / 2) {
        size = *end - *begin;
        uint64_t step = size / PROBES, base = *begin;
        if (!probe(cutter, job, stream, base, step, times))
            break;
        /* A step is kept spare on each side, since an item's time may be a little off its packets'. */
        for (size_t i = 1; i < PROBES; i++)
            if (times[i] < wanted.first)
                *begin = probe_offset(base, step, i - 1);
            else if (times[i - 1] > wanted.last)
                *end = min_u64(*end, probe_offset(base, step, i));
    }
    job_destroy(job);
}
