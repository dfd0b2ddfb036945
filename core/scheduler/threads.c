#include "core/scheduler/threads.h"

#include "base/os.h"
#include "core/job/job_private.h"
#include "core/model/error.h"
#include "core/scheduler/planner.h"

#include <stdatomic.h>

enum {
    CHUNK_SIZE = 256 * 1024,
    MAX_PARKED_CHUNKS = 96,
    MAX_OPEN_TASKS = 512,
    DEFAULT_MAX_THREADS = 32,
    MAX_THREADS = 256
};

struct output_chunk {
    struct output_chunk *next;
    size_t size;
    char data[CHUNK_SIZE];
};

/* What a task has printed that is not yet written. */
struct parked_output {
    struct output_chunk *first, *last;
    bool finished;
};

struct schedule {
    const struct td_sink *sink;
    atomic_bool stopping;

    os_mutex planner_mutex;
    struct planner planner;
    uint64_t next_task;

    os_mutex mutex; /* for the rest */
    os_condition advanced;
    uint64_t oldest; /* the task whose turn it is to write */
    struct parked_output parked[MAX_OPEN_TASKS];
    size_t parked_chunks;
    struct output_chunk *spare_chunks;
    uint64_t done_weight;
    struct td_error failure;
};

struct task_thread {
    struct td_output output; /* first, so that td_output_refill finds the rest */
    struct schedule *schedule;
    struct job *job;
    void *sink_worker;
    struct output_chunk *chunk;
    uint64_t task_number;
    os_thread handle;
    struct task task;
    struct page *page; /* what the task is, in time order */
};

/* Every function from here to take_task is called with the mutex held. */
static void stop(struct schedule *schedule, enum td_status status, const char *message)
{
    if (!schedule->stopping)
        error_set(&schedule->failure, status, "%s", message);
    schedule->stopping = true;
    os_wake_all(&schedule->advanced);
}

static struct parked_output *parked_output_of(struct schedule *schedule, uint64_t task_number)
{
    return &schedule->parked[task_number % MAX_OPEN_TASKS];
}

/* Only the thread whose turn it is comes here, so it can let go of the mutex. */
static void write_chunk(struct schedule *schedule, const struct output_chunk *chunk)
{
    const struct td_sink *sink = schedule->sink;
    if (!chunk->size || !sink->write || schedule->stopping)
        return;
    os_unlock(&schedule->mutex);
    bool written = sink->write(sink->context, chunk->data, chunk->size);
    os_lock(&schedule->mutex);
    if (!written)
        stop(schedule, TD_STOPPED, "the output could not be written");
}

static void write_parked(struct schedule *schedule, struct parked_output *parked)
{
    for (struct output_chunk *chunk; (chunk = parked->first);) {
        parked->first = chunk->next;
        write_chunk(schedule, chunk);
        chunk->next = schedule->spare_chunks;
        schedule->spare_chunks = chunk;
        schedule->parked_chunks--;
    }
    parked->last = NULL;
}

static struct output_chunk *take_chunk(struct schedule *schedule)
{
    struct output_chunk *chunk = schedule->spare_chunks;
    if (!chunk)
        return malloc(sizeof *chunk);
    schedule->spare_chunks = chunk->next;
    return chunk;
}

/* Writes or parks the thread's chunk, and leaves it an empty one. */
static void commit_chunk(struct task_thread *thread)
{
    struct schedule *schedule = thread->schedule;
    struct parked_output *parked = parked_output_of(schedule, thread->task_number);
    struct output_chunk *chunk = thread->chunk, *fresh = NULL;
    chunk->size = (size_t)(thread->output.next - chunk->data);
    chunk->next = NULL;
    while (chunk->size && thread->task_number != schedule->oldest && !schedule->stopping &&
           !(schedule->parked_chunks < MAX_PARKED_CHUNKS && (fresh = take_chunk(schedule))))
        os_wait(&schedule->advanced, &schedule->mutex);
    if (fresh) {
        *(parked->last ? &parked->last->next : &parked->first) = chunk;
        parked->last = chunk;
        schedule->parked_chunks++;
        thread->chunk = fresh;
    } else if (thread->task_number == schedule->oldest) {
        bool had_parked = parked->first;
        write_parked(schedule, parked);
        if (had_parked)
            os_wake_all(&schedule->advanced);
        write_chunk(schedule, chunk);
    }
    thread->output = (struct td_output){thread->chunk->data, thread->chunk->data + CHUNK_SIZE};
}

static void finish_task(struct task_thread *thread)
{
    struct schedule *schedule = thread->schedule;
    commit_chunk(thread);
    parked_output_of(schedule, thread->task_number)->finished = true;
    schedule->done_weight += thread->task.weight;
    if (thread->task_number != schedule->oldest)
        return;
    for (struct parked_output *parked; (parked = parked_output_of(schedule, schedule->oldest))->finished;
         schedule->oldest++) {
        write_parked(schedule, parked);
        parked->finished = false;
    }
    os_wake_all(&schedule->advanced);
    if (schedule->sink->progress)
        schedule->sink->progress(schedule->sink->context,
                                 min_u64(schedule->done_weight, schedule->planner.total_weight),
                                 schedule->planner.total_weight);
}

/* Where no task is left it is false, but still draws a number, under which the job gives out its sums. */
static bool take_task(struct task_thread *thread)
{
    struct schedule *schedule = thread->schedule;
    os_lock(&schedule->planner_mutex);
    bool taken = !schedule->stopping && planner_next(&schedule->planner, &thread->task);
    bool readable = !schedule->planner.cutter.reader.failed;
    struct time_order *order = taken || schedule->stopping ? NULL : schedule->planner.order;
    thread->task_number = schedule->next_task;
    schedule->next_task += !order;
    os_unlock(&schedule->planner_mutex);

    uint64_t page_number = 0;
    thread->page = order ? time_order_next(order, thread->job, &page_number) : NULL;
    thread->task_number += page_number;
    thread->task.weight = thread->page ? thread->page->weight : thread->task.weight;

    os_lock(&schedule->mutex);
    if (!readable)
        stop(schedule, TD_IO_FAILED, READ_FAILED);
    while (!schedule->stopping && thread->task_number - schedule->oldest >= MAX_OPEN_TASKS)
        os_wait(&schedule->advanced, &schedule->mutex);
    os_unlock(&schedule->mutex);
    return taken || thread->page;
}

static void *execute_tasks(void *argument)
{
    struct task_thread *thread = argument;
    struct schedule *schedule = thread->schedule;
    struct job_private *core = thread->job->core;
    for (bool has_task = true; has_task;) {
        has_task = take_task(thread);
        core->sequence = thread->task_number;
        if (thread->page) { /* it must go back, even if nothing is wanted of it */
            time_order_emit(schedule->planner.order, thread->job, thread->page);
            time_order_give_back(schedule->planner.order, thread->page);
        } else if (schedule->stopping) {
            break;
        } else if (has_task) {
            task_execute(thread->job, &thread->task);
        } else {
            job_finish(thread->job);
        }
        os_lock(&schedule->mutex);
        if (thread->job->stopped)
            stop(schedule, core->failure.status, core->failure.message);
        else
            finish_task(thread);
        os_unlock(&schedule->mutex);
    }
    return NULL;
}

void td_output_refill(struct td_output *output)
{
    struct task_thread *thread = (struct task_thread *)output;
    os_lock(&thread->schedule->mutex);
    commit_chunk(thread);
    os_unlock(&thread->schedule->mutex);
}

static bool receive(void *receiver, const struct td_batch *batch)
{
    struct task_thread *thread = receiver;
    return !atomic_load_explicit(&thread->schedule->stopping, memory_order_relaxed) &&
           thread->schedule->sink->consume(thread->sink_worker, batch, &thread->output);
}

static void task_thread_destroy(struct task_thread *thread)
{
    const struct td_sink *sink = thread->schedule->sink;
    if (thread->sink_worker && sink->worker_close)
        sink->worker_close(sink->context, thread->sink_worker);
    job_destroy(thread->job);
    free(thread->chunk);
    free(thread);
}

static struct task_thread *task_thread_create(struct schedule *schedule, const struct view *view)
{
    const struct td_sink *sink = schedule->sink;
    struct task_thread *thread = calloc(1, sizeof *thread);
    if (!thread)
        return NULL;
    thread->schedule = schedule;
    thread->job = job_create(view, receive, thread);
    thread->chunk = malloc(sizeof *thread->chunk);
    thread->sink_worker = sink->worker_open ? sink->worker_open(sink->context) : sink->context;
    if (sink->worker_open && !thread->sink_worker)
        error_set(&schedule->failure, TD_STOPPED, "the sink could not open a worker");
    if (!thread->job || !thread->chunk || schedule->failure.status) {
        task_thread_destroy(thread);
        return NULL;
    }
    thread->output = (struct td_output){thread->chunk->data, thread->chunk->data + CHUNK_SIZE};
    return thread;
}

void output_chunks_free(struct output_chunk *chunk)
{
    for (struct output_chunk *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
}

static void execute_on_threads(struct schedule *schedule, const struct view *view, size_t wanted)
{
    struct task_thread *pool[MAX_THREADS];
    size_t count = 0, started = 1;
    while (count < wanted && (pool[count] = task_thread_create(schedule, view)))
        count++;
    /* Short of memory, fewer threads will do. */
    if (!count && !schedule->failure.status)
        error_set(&schedule->failure, TD_NO_MEMORY, OUT_OF_MEMORY);
    if (count && !schedule->failure.status) {
        while (started < count && os_thread_start(&pool[started]->handle, execute_tasks, pool[started]))
            started++;
        execute_tasks(pool[0]);
    }
    for (size_t i = 1; i < started; i++)
        os_thread_join(pool[i]->handle);
    for (size_t i = 0; i < count; i++)
        task_thread_destroy(pool[i]);
}

enum td_status threads_execute(const struct view *view, const struct td_sink *sink, unsigned threads,
                               struct td_error *error)
{
    struct schedule schedule = {
        .sink = sink, .planner_mutex = OS_MUTEX_INIT, .mutex = OS_MUTEX_INIT, .advanced = OS_CONDITION_INIT};
    uint64_t wanted = threads ? min_u64(threads, MAX_THREADS) : min_u64(os_core_count(), DEFAULT_MAX_THREADS);
    if (view->resumption) {
        schedule.oldest = schedule.next_task = view->resumption->sequence;
        schedule.spare_chunks = view->resumption->spare_chunks;
    }
    bool is_planned = planner_init(&schedule.planner, view);
    schedule.planner.view.most_threads = (unsigned)wanted;
    wanted = min_u64(wanted, planner_useful_threads(&schedule.planner));
    if (is_planned && planner_start_time_order(&schedule.planner, (unsigned)wanted))
        execute_on_threads(&schedule, &schedule.planner.view, wanted);
    else
        error_set(&schedule.failure, TD_NO_MEMORY, OUT_OF_MEMORY);
    for (size_t i = 0; i < MAX_OPEN_TASKS; i++)
        output_chunks_free(schedule.parked[i].first);
    if (view->resumption)
        view->resumption->spare_chunks = schedule.spare_chunks;
    else
        output_chunks_free(schedule.spare_chunks);
    planner_free(&schedule.planner);
    return error_copy(error, &schedule.failure);
}
