#include "core/execution/guest_search.h"

#include "base/os.h"
#include "core/execution/context_view.h"
#include "core/job/job_private.h"
#include "core/model/error.h"
#include "core/places/region.h"

#include <stdatomic.h>

enum { BYTES_PER_THREAD = 256 * 1024, MOST_THREADS = 32 };

struct guest_search {
    const struct recording *recording;
    struct machine *machine;
    atomic_bool is_done; /* from then on nothing here changes */

    os_mutex search_mutex;
    ARRAY(struct piece) runs;
    atomic_size_t next_run;
    struct td_error failure;

    os_mutex guests_mutex;
    struct table guest_threads; /* of bare keys */
};

/* One thread's part in the search. */
struct searcher {
    struct guest_search *search;
    struct job *job;
    os_thread handle;
    bool
        has_nameless_guest[UINT8_MAX + 1]; /* by trace ID: a guest ran before the source's thread was known */
};

struct guest_search *guest_search_create(const struct recording *recording, struct machine *machine)
{
    struct guest_search *search = malloc(sizeof *search);
    if (search)
        *search = (struct guest_search){recording, machine, .search_mutex = OS_MUTEX_INIT,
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
    if (!table_find_or_add(&search->guest_threads, sizeof(struct table_key), key_of_thread(tid)))
        job_fail(searcher->job, TD_NO_MEMORY, OUT_OF_MEMORY);
    os_unlock(&search->guests_mutex);
}

/* A guest that runs before its thread is known goes to the next thread that its source shows. */
static bool take_packets(void *argument, const struct td_batch *batch)
{
    struct searcher *searcher = argument;
    const struct td_context *noted = NULL;
    for (size_t i = 0; i < batch->count; i++) {
        const struct td_context *context = batch->items[i].context;
        bool *is_nameless = &searcher->has_nameless_guest[(uint8_t)context->id];
        if (!(context->known & TD_KNOWN_GUEST) && !*is_nameless)
            continue;
        *is_nameless = !(context->known & TD_KNOWN_TID);
        if (!noted || context->tid != noted->tid) {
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
    for (size_t index; !searcher->job->stopped && (index = search->next_run++) < search->runs.count;) {
        memset(searcher->has_nameless_guest, 0, sizeof searcher->has_nameless_guest);
        job_decode_piece(searcher->job, &search->runs.items[index]);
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

/* False when memory runs out. */
static bool list_runs(struct guest_search *search, uint64_t *bytes)
{
    ARRAY_EACH (stream, search->recording->streams)
        ARRAY_EACH (run, stream->runs) {
            struct piece whole = {stream, run, run->begin, run->begin, run->end, false};
            if (run->is_filler || run->begin >= run->end)
                continue;
            if (!ARRAY_PUSH(search->runs, whole))
                return false;
            *bytes += run->end - run->begin;
        }
    return true;
}

static void search_trace(struct guest_search *search, unsigned most_threads)
{
    struct context_view contexts;
    uint64_t bytes = 0;
    if (!context_view_init(&contexts, search->recording, search->machine) || !list_runs(search, &bytes)) {
        error_set(&search->failure, TD_NO_MEMORY, OUT_OF_MEMORY);
    } else {
        uint64_t useful_threads = min_u64(1 + bytes / BYTES_PER_THREAD, MOST_THREADS);
        search_on_threads(search, &contexts.view, min_u64(max_u64(most_threads, 1), useful_threads));
    }
    context_view_free(&contexts);
}

bool thread_runs_guest(struct job *job, int32_t tid)
{
    struct guest_search *search = job->core->view->guest_search;
    if (!search->is_done) {
        os_lock(&search->search_mutex);
        if (!search->is_done)
            search_trace(search, job->core->view->most_threads);
        search->is_done = true;
        os_unlock(&search->search_mutex);
    }
    if (search->failure.status)
        job_fail(job, search->failure.status, search->failure.message);
    if (tid == NO_THREAD)
        return search->guest_threads.count;
    return table_find(&search->guest_threads, sizeof(struct table_key), key_of_thread(tid));
}
