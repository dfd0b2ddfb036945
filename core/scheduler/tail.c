#include "core/scheduler/tail.h"

#include "base/columns.h"
#include "core/items/record_items.h"
#include "core/job/job_private.h"
#include "core/scheduler/time_order.h"
#include "core/scheduler/time_search.h"

enum { FIRST_WINDOW = 4096 };

/* A piece, a section of perf records or a page, which gave some item when it was counted. */
struct counted_part {
    uint64_t position; /* among the parts */
    uint64_t count;
    struct piece piece;
    const struct section *section;
    struct page *page;
};

struct tail {
    struct job *job;
    const struct stream *stream;
    struct time_order *order;
    struct destination destination;
    ARRAY(struct counted_part) parts;
    uint64_t wanted, count, skip;
    bool has_items; /* the part in hand gave some, be they only errors */
    bool announced; /* the first item shown has had its buffer's heading */
};

static bool counts_towards_tail(const struct td_item *item)
{
    return item->kind->level & (TRACE_LEVELS | TD_LEVEL_PERF_RECORD);
}

static bool count_items(void *context, const struct td_batch *batch)
{
    struct tail *tail = context;
    for (size_t i = 0; i < batch->count; i++)
        tail->count += counts_towards_tail(&batch->items[i]);
    tail->has_items = true;
    return true;
}

static bool pass_last_items(void *context, const struct td_batch *batch)
{
    struct tail *tail = context;
    struct td_batch rest = *batch;
    for (; tail->skip && rest.count; rest.items++, rest.count--) {
        tail->skip -= counts_towards_tail(rest.items);
        rest.problem_count -= (rest.items->kind->level & PROBLEM_LEVELS) != 0;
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

static void emit_part(const struct tail *tail, const struct counted_part *part)
{
    if (part->page)
        time_order_emit(tail->order, tail->job, part->page);
    else if (part->section)
        emit_records(tail->job, part->section, part->section->begin, part->section->end);
    else
        job_decode_piece(tail->job, &part->piece);
    job_flush(tail->job);
}

/* Returns whether the part has been added to the list. */
static bool count_part(struct tail *tail, struct counted_part part)
{
    uint64_t before = tail->count;
    tail->has_items = false;
    emit_part(tail, &part);
    part.count = tail->count - before;
    if (!tail->has_items || ARRAY_PUSH(tail->parts, part))
        return tail->has_items;
    job_fail(tail->job, TD_NO_MEMORY, OUT_OF_MEMORY);
    return false;
}

/* One item more than is wanted shows which of the gaps and errors come before the rest. */
static bool lacks_items(const struct tail *tail)
{
    return tail->count <= tail->wanted && !tail->job->stopped;
}

static void count_trace(struct tail *tail)
{
    const struct selection *selection = tail->job->selection;
    struct cutter cutter;
    cutter_init(&cutter, tail->job->core->view);
    uint64_t first = selection->bytes.first, end = selection_stream_end(selection, tail->stream);
    narrow_to_times(&cutter, tail->stream, &first, &end);
    for (uint64_t window = FIRST_WINDOW; end > first && lacks_items(tail); window *= 4) {
        /* What must be decoded anyway is taken into the window. */
        uint64_t begin = max_u64(first, end - min_u64(end, window));
        begin = max_u64(first, cutter_seek(&cutter, tail->stream, begin).start);
        struct stream_progress progress = cutter_seek(&cutter, tail->stream, begin);
        for (progress.is_fresh = begin == first; progress.done < end && !tail->job->stopped;) {
            struct piece piece = cutter_next(&cutter, tail->stream, &progress, end);
            piece.end = min_u64(piece.end, end);
            count_part(tail, (struct counted_part){piece.begin, .piece = piece});
        }
        end = begin;
    }
    if (cutter.reader.failed)
        job_fail(tail->job, TD_IO_FAILED, READ_FAILED);
    stream_reader_free(&cutter.reader);
}

static void count_records(struct tail *tail)
{
    const struct recording *recording = tail->job->recording;
    for (size_t i = recording->perf.sections.count; i-- && lacks_items(tail);)
        count_part(tail, (struct counted_part){i, .section = &recording->perf.sections.items[i]});
}

static void give_back_pages(struct tail *tail, size_t count)
{
    struct counted_part *parts = tail->parts.items;
    for (size_t i = 0; i < count; i++)
        time_order_give_back(tail->order, parts[i].page);
    tail->parts.count -= count;
    if (count)
        memmove(parts, parts + count, tail->parts.count * sizeof *parts);
}

/* Keeps the pages that have the last items. False if those are too many to keep. */
static bool count_pages(struct tail *tail)
{
    enum { MOST_KEPT_PAGES = 64 };
    uint64_t number, given_back = 0; /* how many items */
    bool keeps_enough = true;
    for (struct page *page;
         !tail->job->stopped && (page = time_order_next(tail->order, tail->job, &number));) {
        if (!count_part(tail, (struct counted_part){number, .page = page}))
            time_order_give_back(tail->order, page);
        for (; tail->parts.count; give_back_pages(tail, 1)) {
            uint64_t without_oldest = tail->count - given_back - tail->parts.items->count;
            if (without_oldest <= tail->wanted && tail->parts.count <= MOST_KEPT_PAGES)
                break;
            keeps_enough = without_oldest > tail->wanted;
            given_back += tail->parts.items->count;
        }
    }
    if (keeps_enough)
        tail->count -= given_back;
    return keeps_enough;
}

/* False if the job has failed. */
static bool restart_time_order(struct tail *tail, uint64_t window)
{
    give_back_pages(tail, tail->parts.count);
    time_order_free(tail->order);
    tail->order = time_order_create(tail->job->core->view, 1, window);
    if (!tail->order)
        job_fail(tail->job, TD_NO_MEMORY, OUT_OF_MEMORY);
    return !tail->job->stopped;
}

static int compare_positions(const void *a, const void *b)
{
    return compare_u64(((const struct counted_part *)a)->position,
                       ((const struct counted_part *)b)->position);
}

/* Shows the last items of the listed parts, which `count` has all of. */
static void show_parts(struct tail *tail)
{
    tail->skip = tail->count - min_u64(tail->count, tail->wanted);
    job_redirect(tail->job, (struct destination){pass_last_items, tail});
    ARRAY_SORT(tail->parts, compare_positions);
    ARRAY_EACH (part, tail->parts)
        if (part->count < tail->skip)
            tail->skip -= part->count;
        else if (!tail->job->stopped)
            emit_part(tail, part);
}

static void show_in_time_order(struct tail *tail)
{
    /* A call's depth and count of instructions depend on all that came before. */
    const struct view *view = tail->job->core->view;
    uint64_t window = view->scopes ? UINT64_MAX : FIRST_WINDOW;
    bool keeps_enough = true;
    for (; restart_time_order(tail, window);
         window = time_order_window_to_try(view, window * WINDOW_GROWTH)) {
        tail->count = 0;
        keeps_enough = count_pages(tail);
        if (!lacks_items(tail) || !time_order_is_partial(tail->order))
            break;
    }
    bool decodes_again = !keeps_enough && restart_time_order(tail, window);
    show_parts(tail);
    uint64_t number;
    for (struct page *page;
         decodes_again && !tail->job->stopped && (page = time_order_next(tail->order, tail->job, &number));
         time_order_give_back(tail->order, page))
        time_order_emit(tail->order, tail->job, page);
    give_back_pages(tail, tail->parts.count);
    time_order_free(tail->order);
}

void emit_tail(struct job *job, const struct stream *stream)
{
    struct tail tail = {.job = job, .stream = stream, .wanted = job->selection->asked.tail};
    tail.destination = job_redirect(job, (struct destination){count_items, &tail});
    if (job->selection->is_in_time_order) {
        show_in_time_order(&tail);
    } else {
        (stream ? count_trace : count_records)(&tail);
        show_parts(&tail);
    }
    job_redirect(job, tail.destination);
    free(tail.parts.items);
}
