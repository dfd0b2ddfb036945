#include "core/execution/guest_search.h"

#include "base/os.h"
#include "core/execution/context_view.h"
#include "core/job/job_private.h"
#include "core/model/error.h"

#include <stdatomic.h>

enum { BYTES_PER_THREAD = 256 * 1024, MOST_THREADS = 32 };

struct timed_run {
    uint64_t time; /* of its AUX record */
    struct piece piece;
};

struct guest_thread {
    struct table_key key; /* its tid */
    uint64_t time;        /* of the earliest run in which it is in a guest */
};

struct guest_search {
    const struct recording *recording;
    struct machine *machine;
    _Atomic uint64_t searched_until; /* every run that is earlier has been searched */
    atomic_bool has_guests;

    os_mutex step_mutex;
    ARRAY(struct timed_run) runs; /* listed at the first step */
    atomic_size_t next_run;
    size_t step_end;
    uint64_t searched_bytes;
    struct td_error failure;

    os_mutex guests_mutex;
    struct table guest_threads;
};

/* One thread's part in a step. */
struct searcher {
    struct guest_search *search;
    struct job *job;
    uint64_t time; /* of the run in hand */
    os_thread handle;
};

struct guest_search *guest_search_create(const struct recording *recording, struct machine *machine)
{
    struct guest_search *search = malloc(sizeof *search);
    if (search)
        *search = (struct guest_search){recording, machine, .step_mutex = OS_MUTEX_INIT,
                                        .guests_mutex = OS_MUTEX_INIT};
    return search;
}

void guest_search_free(struct guest_search *search)
{
    if (!search)
        return;
    free(search->runs.items);
    table_free(&search->guest_threads);
    free(search);
}

static struct table_key key_of_thread(int32_t tid)
{
    return (struct table_key){(uint32_t)tid, 0};
}

static void note_guest_thread(const struct searcher *searcher, int32_t tid)
{
    struct guest_search *search = searcher->search;
    os_lock(&search->guests_mutex);
    size_t count = search->guest_threads.count;
    struct guest_thread *thread =
        table_find_or_add(&search->guest_threads, sizeof *thread, key_of_thread(tid));
    if (!thread)
        job_fail(searcher->job, TD_NO_MEMORY, OUT_OF_MEMORY);
    else if (search->guest_threads.count > count || searcher->time < thread->time)
        thread->time = searcher->time;
    search->has_guests = true;
    os_unlock(&search->guests_mutex);
}

static bool take_packets(void *searcher, const struct td_batch *batch)
{
    const struct td_context *noted = NULL;
    for (size_t i = 0; i < batch->count; i++) {
        const struct td_context *context = batch->items[i].context;
        if (context->known & TD_KNOWN_GUEST && (!noted || context->tid != noted->tid)) {
            note_guest_thread(searcher, context->tid);
            noted = context;
        }
    }
    return true;
}

static void *search_runs(void *argument)
{
    struct searcher *searcher = argument;
    struct guest_search *search = searcher->search;
    for (size_t index; !searcher->job->stopped && (index = search->next_run++) < search->step_end;) {
        searcher->time = search->runs.items[index].time;
        job_decode_piece(searcher->job, &search->runs.items[index].piece);
        job_flush(searcher->job);
    }
    return NULL;
}

static void search_on_threads(struct guest_search *search, const struct view *view, size_t wanted)
{
    struct searcher searchers[MOST_THREADS];
    size_t count = 0;
    for (; count < wanted; count++) {
        struct searcher *searcher = &searchers[count];
        *searcher = (struct searcher){.search = search, .job = job_create(view, take_packets, searcher)};
        if (!searcher->job || (count && !os_thread_start(&searcher->handle, search_runs, searcher))) {
            job_destroy(searcher->job);
            break; /* fewer threads will do */
        }
    }
    if (count)
        search_runs(searchers);
    else
        error_set(&search->failure, TD_NO_MEMORY, OUT_OF_MEMORY);
    for (size_t i = 0; i < count; i++) {
        if (i)
            os_thread_join(searchers[i].handle);
        if (searchers[i].job->stopped)
            search->failure = searchers[i].job->core->failure;
        job_destroy(searchers[i].job);
    }
}

static int compare_times(const void *a, const void *b)
{
    return compare_u64(((const struct timed_run *)a)->time, ((const struct timed_run *)b)->time);
}

/* A run that has no time is earlier than none, and is left out. False when memory runs out. */
static bool list_runs(struct guest_search *search)
{
    ARRAY_EACH (stream, search->recording->streams)
        ARRAY_EACH (run, stream->runs) {
            struct timed_run timed = {stream_time_bounds(stream, run->begin).latest,
                                      {stream, run, run->begin, run->begin, run->end, false}};
            if (!run->is_filler && run->begin < run->end && timed.time != NO_TIME &&
                !ARRAY_PUSH(search->runs, timed))
                return false;
        }
    ARRAY_SORT(search->runs, compare_times);
    return true;
}

/* Moves `step_end` on past the runs that are earlier than `time`, and returns how many bytes that adds. */
static uint64_t plan_step(struct guest_search *search, uint64_t time)
{
    uint64_t bytes = 0;
    for (search->next_run = search->step_end; search->step_end < search->runs.count; search->step_end++) {
        const struct timed_run *run = &search->runs.items[search->step_end];
        if (run->time >= time && bytes >= search->searched_bytes)
            break;
        bytes += run->piece.end - run->piece.begin;
    }
    search->searched_bytes += bytes;
    return bytes;
}

/* The step mutex is held. */
static void take_step(struct guest_search *search, uint64_t time, unsigned most_threads)
{
    struct context_view contexts;
    if (!context_view_init(&contexts, search->recording, search->machine) ||
        (!search->runs.count && !list_runs(search))) {
        error_set(&search->failure, TD_NO_MEMORY, OUT_OF_MEMORY);
    } else {
        uint64_t useful_threads = min_u64(1 + plan_step(search, time) / BYTES_PER_THREAD, MOST_THREADS);
        search_on_threads(search, &contexts.view, min_u64(max_u64(most_threads, 1), useful_threads));
    }
    context_view_free(&contexts);
    if (!search->failure.status)
        search->searched_until =
            search->step_end < search->runs.count ? search->runs.items[search->step_end].time : NO_TIME;
}

bool ran_guest_before(struct job *job, int32_t tid, uint64_t time)
{
    struct guest_search *search = job->core->view->guest_search;
    if (search->searched_until < time) {
        os_lock(&search->step_mutex);
        if (search->searched_until < time && !search->failure.status)
            take_step(search, time, job->core->view->most_threads);
        if (search->failure.status)
            job_fail(job, search->failure.status, search->failure.message);
        os_unlock(&search->step_mutex);
    }
    if (!search->has_guests)
        return false;
    os_lock(&search->guests_mutex);
    const struct guest_thread *thread =
        table_find(&search->guest_threads, sizeof *thread, key_of_thread(tid));
    bool has_run_guest = thread && thread->time < time;
    os_unlock(&search->guests_mutex);
    return has_run_guest;
}
