#include "core/scheduler/tail.h"

#include "core/items/record_items.h"
#include "core/job/job_private.h"
#include "core/scheduler/cuts.h"
#include "core/scheduler/time_order.h"

struct tail {
    struct job *job;
    const struct stream *stream;
    struct destination destination;
    uint64_t count, skip;
    bool announced; /* the first item shown has had its buffer's heading */
};

static bool counts(const struct td_item *item)
{
    return item->kind->level & (TRACE_LEVELS | TD_LEVEL_PERF_RECORD);
}

static bool count_items(void *context, const struct td_batch *batch)
{
    struct tail *tail = context;
    for (size_t i = 0; i < batch->count; i++)
        tail->count += counts(&batch->items[i]);
    return true;
}

static bool pass_last_items(void *context, const struct td_batch *batch)
{
    struct tail *tail = context;
    struct td_batch rest = *batch;
    for (; tail->skip && rest.count; rest.items++, rest.count--) {
        tail->skip -= counts(rest.items);
        rest.problem_count -= (rest.items->kind->level & (TD_LEVEL_GAP | TD_LEVEL_ERROR)) != 0;
    }
    if (!rest.count)
        return true;
    const struct destination *to = &tail->destination;
    if (!tail->announced && tail->stream && tail->job->levels & (TD_LEVEL_RAW | TD_LEVEL_PACKET) &&
        rest.items->kind->level != TD_LEVEL_BUFFER) {
        struct heading heading;
        heading_make(
            &heading, tail->job->recording, tail->stream,
            stream_buffer_at(tail->stream, min_u64(rest.items->offset, tail->stream->info.bytes - 1)));
        if (!to->receive(to->receiver, &(struct td_batch){&heading.item, 1, 0, batch->sequence}))
            return false;
    }
    tail->announced = true;
    return to->receive(to->receiver, &rest);
}

/* Each emits about the last `span` bytes, and returns whether that was everything. */
static bool emit_last_trace(struct job *job, const struct stream *stream, uint64_t span)
{
    struct cutter cutter;
    cutter_init(&cutter, job->core->view);
    uint64_t first = job->selection->bytes.first, end = selection_stream_end(job->selection, stream);
    uint64_t begin = max_u64(first, end - min_u64(end, span));
    for (struct stream_progress progress = cutter_seek(&cutter, stream, begin);
         progress.done < end && !job->stopped;) {
        struct piece piece = cutter_next(&cutter, stream, &progress, end);
        job_decode_piece(job, &piece);
    }
    stream_reader_free(&cutter.reader);
    return begin == first;
}

static bool emit_last_records(struct job *job, uint64_t span)
{
    const struct section *sections = job->recording->perf.sections.items;
    size_t count = job->recording->perf.sections.count, first = count;
    for (uint64_t weight = 0; first && weight < span;)
        weight += sections[--first].weight;
    for (size_t i = first; i < count && !job->stopped; i++)
        emit_records(job, &sections[i], sections[i].begin, sections[i].end);
    return first == 0;
}

/* A call's depth and count of instructions depend on all that came before. */
static bool emit_last_in_time_order(struct job *job, uint64_t span)
{
    struct time_order *order = time_order_create(job->core->view, 1, job->scopes ? UINT64_MAX : span);
    if (!order)
        job_fail(job, TD_NO_MEMORY, OUT_OF_MEMORY);
    time_order_emit_all(order, job);
    bool everything = !order || !time_order_is_partial(order);
    time_order_free(order);
    return everything;
}

static bool emit_last(struct job *job, const struct stream *stream, uint64_t span)
{
    bool everything = stream                             ? emit_last_trace(job, stream, span)
                      : job->selection->is_in_time_order ? emit_last_in_time_order(job, span)
                                                         : emit_last_records(job, span);
    job_flush(job);
    return everything;
}

void emit_tail(struct job *job, const struct stream *stream)
{
    uint64_t wanted = job->selection->asked.tail, span = KIB(1);
    struct tail tail = {.job = job, .stream = stream};
    tail.destination = job_redirect(job, (struct destination){count_items, &tail});
    for (bool everything = false; !everything && tail.count <= wanted && !job->stopped;) {
        span *= 4;
        tail.count = 0;
        everything = emit_last(job, stream, span);
    }
    tail.skip = tail.count - min_u64(tail.count, wanted);
    job_redirect(job, (struct destination){pass_last_items, &tail});
    emit_last(job, stream, span);
    job_redirect(job, tail.destination);
}
