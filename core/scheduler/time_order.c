#include "core/scheduler/time_order.h"
#include "core/calls/call_items.h"
#include "core/job/job_private.h"
#include "core/scheduler/last_insns.h"
#include "core/scheduler/merge.h"

struct time_order {
    os_mutex mutex;
    os_condition changed;
    struct lanes lanes;
    struct page *ready, *returned;
    uint64_t page_count, counted_bytes;
    /* How many times decoders have handed in tapes, and that count when the merge last lacked one. It waits
     * while the two are equal. */
    uint64_t deliveries, starved_at;
    struct lane *needed;
    bool is_merging, has_ended, was_complete;

    /* The merging thread's. */
    struct merge merge;
    struct log log;
    struct first_callers first_callers;

    os_mutex insns_mutex;
    struct last_insns *last_insns;
};

/* Takes over `first_callers`, which is as for calls_create. */
static struct time_order *create(const struct view *view, unsigned threads, uint64_t window,
                                 const struct first_callers *first_callers)
{
    struct time_order *order = malloc(sizeof *order);
    if (!order) {
        free(first_callers ? first_callers->list.items : NULL);
        return NULL;
    }
    *order = (struct time_order){OS_MUTEX_INIT, OS_CONDITION_INIT, .starved_at = UINT64_MAX,
                                 .insns_mutex = OS_MUTEX_INIT};
    order->merge = (struct merge){&order->lanes, &order->mutex, &order->log, .window = window};
    order->first_callers = first_callers ? *first_callers : (struct first_callers){0};
    uint32_t levels = view->selection->levels;
    if (lanes_init(&order->lanes, view, threads) &&
        (!(levels & STACK_LEVELS) ||
         (order->merge.calls =
              calls_create(view, &order->log, first_callers ? &order->first_callers : NULL))) &&
        (!(levels & TD_LEVEL_BACKTRACE) || (order->last_insns = last_insns_create(view))) &&
        merge_init(&order->merge))
        return order;
    time_order_free(order);
    return NULL;
}

static void recycle_pages(struct log *log, struct page *page)
{
    for (struct page *next; page; page = next) {
        next = page->next;
        log_recycle(log, page);
    }
}

void time_order_free(struct time_order *order)
{
    if (!order)
        return;
    recycle_pages(&order->log, order->ready);
    recycle_pages(&order->log, order->returned);
    log_free(&order->log);
    calls_free(order->merge.calls);
    free(order->first_callers.list.items);
    merge_free(&order->merge);
    lanes_free(&order->lanes);
    last_insns_free(order->last_insns);
    free(order);
}

static void end_log(struct time_order *order)
{
    struct calls *calls = order->merge.calls;
    if (!calls)
        return;
    order->was_complete = order->last_insns && calls_are_complete(calls);
    if (order->last_insns && order->merge.is_partial)
        log_add_remark(&order->log, REMARK_WINDOW, order->merge.window);
    calls_finish(calls);
}

/* Called with the lock, and with no page ready. */
static void take_turn_at_merging(struct time_order *order)
{
    struct page *returned = order->returned, *ready = NULL;
    uint64_t deliveries = order->deliveries;
    order->returned = NULL;
    order->needed = NULL;
    order->is_merging = true;
    os_unlock(&order->mutex);

    recycle_pages(&order->log, returned);
    enum merge_result result = merge_run(&order->merge);
    if (result == MERGE_ENDED)
        end_log(order);
    for (struct page **last = &ready;
         (result == MERGE_ENDED || log_has_page(&order->log)) && (*last = log_take_page(&order->log));
         last = &(*last)->next)
        (*last)->next = NULL;

    os_lock(&order->mutex);
    order->ready = ready;
    order->is_merging = false;
    order->has_ended = result == MERGE_ENDED;
    order->starved_at = result == MERGE_NEEDS_TAPE ? deliveries : UINT64_MAX;
    order->needed = result == MERGE_NEEDS_TAPE ? order->merge.needed : NULL;
    if (order->log.is_exhausted)
        error_set(&order->lanes.failure, TD_NO_MEMORY, OUT_OF_MEMORY);
}

/* Called with the lock. False if there is nothing to decode. */
static bool take_turn_at_decoding(struct time_order *order)
{
    struct request *request = lanes_choose_request(&order->lanes, order->needed);
    if (!request)
        return order->lanes.failure.status;
    os_unlock(&order->mutex);
    lanes_decode(request);
    os_lock(&order->mutex);
    lanes_deliver(&order->lanes, request);
    order->deliveries++;
    return true;
}

/* Called with the lock. NULL at the end, or after a failure. */
static struct page *await_page(struct time_order *order)
{
    const struct td_error *failure = &order->lanes.failure;
    while (!failure->status && !order->ready && !order->has_ended) {
        if (!order->is_merging && order->starved_at != order->deliveries) {
            take_turn_at_merging(order);
        } else if (!take_turn_at_decoding(order)) {
            os_wait(&order->changed, &order->mutex);
            continue;
        }
        os_wake_all(&order->changed);
    }
    struct page *page = failure->status ? NULL : order->ready;
    if (page)
        order->ready = page->next;
    return page;
}

struct page *time_order_next(struct time_order *order, struct job *job, uint64_t *number)
{
    const struct td_error *failure = &order->lanes.failure;
    os_lock(&order->mutex);
    struct page *page = await_page(order);
    if (page) {
        page->weight = order->lanes.decoded_bytes - order->counted_bytes;
        order->counted_bytes = order->lanes.decoded_bytes;
    } else if (failure->status) {
        job_fail(job, failure->status, failure->message);
    }
    *number = order->page_count++;
    os_unlock(&order->mutex);
    return page;
}

static void emit_entries(struct time_order *order, struct job *job, const struct page *page,
                         const struct log_entry *entry, const struct log_entry *end)
{
    while (entry < end && !job->stopped) {
        if (entry->type == LOG_ENTER || entry->type == LOG_LEAVE) {
            entry = emit_calls(job, page, entry, end);
            continue;
        }
        if (entry->type == LOG_ITEMS) {
            tape_replay(job, &entry->items);
        } else if (entry->type == LOG_NOTE) {
            job_set_context(job, &page->contexts.items[entry->context].context);
            emit_error(job, entry->offset, entry->note.cause, entry->note.message, entry->note.advice);
        } else if (entry->type == LOG_LAST_INSNS) {
            os_lock(&order->insns_mutex);
            last_insns_emit(order->last_insns, job, entry, &page->contexts.items[entry->context].context);
            os_unlock(&order->insns_mutex);
        } else {
            emit_backtrace_part(job, page, entry);
        }
        entry++;
    }
}

void time_order_emit(struct time_order *order, struct job *job, const struct page *page)
{
    const struct log_entry *next = page->entries;
    ARRAY_EACH (insertion, page->insertions) {
        emit_entries(order, job, page, next, page->entries + insertion->index);
        next = page->entries + insertion->index;
        for (size_t i = 0, count = insertion->entries.count; i < count; i++) {
            const struct log_entry *entry =
                &insertion->entries.items[insertion->is_reversed ? count - 1 - i : i];
            emit_entries(order, job, page, entry, entry + 1);
        }
    }
    emit_entries(order, job, page, next, page->entries + page->count);
    job_flush(job);
}

void time_order_give_back(struct time_order *order, struct page *page)
{
    os_lock(&order->mutex);
    page->next = order->returned;
    order->returned = page;
    os_unlock(&order->mutex);
}

bool time_order_is_partial(const struct time_order *order)
{
    return order->merge.is_partial;
}

static void *discard_pages(void *context)
{
    struct time_order *order = context;
    os_lock(&order->mutex);
    for (struct page *page; (page = await_page(order)); order->returned = page)
        page->next = order->returned;
    os_unlock(&order->mutex);
    return NULL;
}

/* Goes through the trace without making items. Merging is serial, so few threads are of use. */
static void merge_without_items(struct time_order *order, unsigned threads)
{
    os_thread others[3];
    size_t count = 0;
    while (count + 1 < threads && count < COUNT_OF(others) &&
           os_thread_start(&others[count], discard_pages, order))
        count++;
    discard_pages(order);
    while (count)
        os_thread_join(others[--count]);
}

/* Which calls lie under a function, or within a depth, depends on callers that may show only at the end. */
struct time_order *time_order_create(const struct view *view, unsigned threads, uint64_t window)
{
    const struct selection *selection = view->selection;
    if (!(selection->levels & TD_LEVEL_CALL) || !(selection->asked.under || selection->asked.depth))
        return create(view, threads, window, NULL);
    struct time_order *first = create(view, threads, window, &(struct first_callers){0});
    if (!first)
        return NULL;
    merge_without_items(first, threads);
    struct first_callers callers = first->first_callers;
    bool is_exhausted = first->lanes.failure.status == TD_NO_MEMORY;
    first->first_callers.list.items = is_exhausted ? callers.list.items : NULL;
    time_order_free(first);
    if (is_exhausted)
        return NULL;
    first_callers_complete(&callers);
    return create(view, threads, window, &callers);
}

static bool window_suffices(const struct view *view, uint64_t window)
{
    struct time_order *order = create(view, 1, window, NULL);
    if (order)
        merge_without_items(order, 1);
    bool suffices = order && order->was_complete;
    time_order_free(order);
    return suffices;
}

uint64_t time_order_window_to_try(const struct view *view, uint64_t wanted)
{
    uint64_t longest = 0;
    ARRAY_EACH (stream, view->recording->streams)
        longest = max_u64(longest, selection_stream_end(view->selection, stream));
    return wanted <= longest / WINDOW_GROWTH ? wanted : UINT64_MAX;
}

uint64_t time_order_window_for_backtraces(const struct view *view)
{
    enum { FIRST_WINDOW = 64 * 1024, SMALL_TRACE = 1 << 20 };
    uint64_t window = size_of_all_streams(view->recording) <= SMALL_TRACE
                          ? UINT64_MAX
                          : time_order_window_to_try(view, FIRST_WINDOW);
    while (window != UINT64_MAX && !window_suffices(view, window))
        window = time_order_window_to_try(view, window * WINDOW_GROWTH);
    return window;
}
