#include "core/run/schedule.h"

#include "base/os.h"
#include "core/job/course.h"
#include "core/model/error.h"
#include "core/run/plan.h"

#include <stdatomic.h>

enum {
    BLOCK_SIZE = 256 * 1024,
    MAX_PARKED_BLOCKS = 96,
    MAX_OPEN_TASKS = 512,
    DEFAULT_MAX_THREADS = 32,
    MAX_THREADS = 256
};

struct block {
    struct block *next;
    size_t size;
    char data[BLOCK_SIZE];
};

/* What a task has printed that is not yet written. */
struct backlog {
    struct block *first, *last;
    bool finished;
};

struct schedule {
    const struct td_sink *sink;
    atomic_bool stopping;

    os_mutex plan_mutex;
    struct plan plan;
    uint64_t next_task;

    os_mutex mutex; /* for the rest */
    os_condition advanced;
    uint64_t oldest; /* the task whose turn it is to write */
    struct backlog backlogs[MAX_OPEN_TASKS];
    size_t parked_blocks;
    struct block *spare_blocks;
    uint64_t done_weight;
    struct td_error failure;
};

struct worker {
    struct td_output output; /* first, so that td_output_refill finds the rest */
    struct schedule *schedule;
    struct job *job;
    void *sink_worker;
    struct block *block;
    uint64_t task_number;
    os_thread thread;
    struct task task;
};

/* Every function from here to take_task is called with the mutex held. */
static void stop(struct schedule *schedule, enum td_status status, const char *message)
{
    if (!schedule->stopping)
        error_set(&schedule->failure, status, "%s", message);
    schedule->stopping = true;
    os_wake_all(&schedule->advanced);
}

static struct backlog *backlog_of(struct schedule *schedule, uint64_t task_number)
{
    return &schedule->backlogs[task_number % MAX_OPEN_TASKS];
}

/* Only the thread whose turn it is comes here, so it can let go of the mutex. */
static void write_block(struct schedule *schedule, const struct block *block)
{
    const struct td_sink *sink = schedule->sink;
    if (!block->size || !sink->write || schedule->stopping)
        return;
    os_unlock(&schedule->mutex);
    bool written = sink->write(sink->context, block->data, block->size);
    os_lock(&schedule->mutex);
    if (!written)
        stop(schedule, TD_STOPPED, "the output could not be written");
}

static void write_backlog(struct schedule *schedule, struct backlog *backlog)
{
    for (struct block *block; (block = backlog->first);) {
        backlog->first = block->next;
        write_block(schedule, block);
        block->next = schedule->spare_blocks;
        schedule->spare_blocks = block;
        schedule->parked_blocks--;
    }
    backlog->last = NULL;
}

static struct block *take_block(struct schedule *schedule)
{
    struct block *block = schedule->spare_blocks;
    if (!block)
        return malloc(sizeof *block);
    schedule->spare_blocks = block->next;
    return block;
}

/* Writes or parks the worker's block, and leaves it an empty one. */
static void commit_block(struct worker *worker)
{
    struct schedule *schedule = worker->schedule;
    struct backlog *backlog = backlog_of(schedule, worker->task_number);
    struct block *block = worker->block, *fresh = NULL;
    block->size = (size_t)(worker->output.next - block->data);
    block->next = NULL;
    while (block->size && worker->task_number != schedule->oldest && !schedule->stopping &&
           !(schedule->parked_blocks < MAX_PARKED_BLOCKS && (fresh = take_block(schedule))))
        os_wait(&schedule->advanced, &schedule->mutex);
    if (fresh) {
        *(backlog->last ? &backlog->last->next : &backlog->first) = block;
        backlog->last = block;
        schedule->parked_blocks++;
        worker->block = fresh;
    } else if (worker->task_number == schedule->oldest) {
        bool had_backlog = backlog->first;
        write_backlog(schedule, backlog);
        if (had_backlog)
            os_wake_all(&schedule->advanced);
        write_block(schedule, block);
    }
    worker->output = (struct td_output){worker->block->data, worker->block->data + BLOCK_SIZE};
}

static void finish_task(struct worker *worker)
{
    struct schedule *schedule = worker->schedule;
    commit_block(worker);
    backlog_of(schedule, worker->task_number)->finished = true;
    schedule->done_weight += worker->task.weight;
    if (worker->task_number != schedule->oldest)
        return;
    for (struct backlog *backlog; (backlog = backlog_of(schedule, schedule->oldest))->finished;
         schedule->oldest++) {
        write_backlog(schedule, backlog);
        backlog->finished = false;
    }
    os_wake_all(&schedule->advanced);
    if (schedule->sink->progress)
        schedule->sink->progress(schedule->sink->context,
                                 min_u64(schedule->done_weight, schedule->plan.total_weight),
                                 schedule->plan.total_weight);
}

/* Where no task is left it is false, but still draws a number, under which the job gives out its sums. */
static bool take_task(struct worker *worker)
{
    struct schedule *schedule = worker->schedule;
    os_lock(&schedule->plan_mutex);
    bool taken = !schedule->stopping && plan_next(&schedule->plan, &worker->task);
    bool readable = !schedule->plan.cutter.reader.failed;
    worker->task_number = schedule->next_task++;
    os_unlock(&schedule->plan_mutex);

    os_lock(&schedule->mutex);
    if (!readable)
        stop(schedule, TD_IO_FAILED, READ_FAILED);
    while (!schedule->stopping && worker->task_number - schedule->oldest >= MAX_OPEN_TASKS)
        os_wait(&schedule->advanced, &schedule->mutex);
    os_unlock(&schedule->mutex);
    return taken;
}

static void *run_tasks(void *argument)
{
    struct worker *worker = argument;
    struct schedule *schedule = worker->schedule;
    struct job_course *course = worker->job->course;
    for (bool has_task = true; has_task;) {
        has_task = take_task(worker);
        if (schedule->stopping)
            break;
        course->sequence = worker->task_number;
        if (has_task)
            task_run(worker->job, &worker->task);
        else
            job_finish(worker->job);
        os_lock(&schedule->mutex);
        if (worker->job->stopped)
            stop(schedule, course->failure.status, course->failure.message);
        else
            finish_task(worker);
        os_unlock(&schedule->mutex);
    }
    return NULL;
}

void td_output_refill(struct td_output *output)
{
    struct worker *worker = (struct worker *)output;
    os_lock(&worker->schedule->mutex);
    commit_block(worker);
    os_unlock(&worker->schedule->mutex);
}

static bool receive(void *receiver, const struct td_batch *batch)
{
    struct worker *worker = receiver;
    return !atomic_load_explicit(&worker->schedule->stopping, memory_order_relaxed) &&
           worker->schedule->sink->consume(worker->sink_worker, batch, &worker->output);
}

static void worker_destroy(struct worker *worker)
{
    const struct td_sink *sink = worker->schedule->sink;
    if (worker->sink_worker && sink->worker_close)
        sink->worker_close(sink->context, worker->sink_worker);
    job_destroy(worker->job);
    free(worker->block);
    free(worker);
}

static struct worker *worker_create(struct schedule *schedule, const struct view *view)
{
    const struct td_sink *sink = schedule->sink;
    struct worker *worker = calloc(1, sizeof *worker);
    if (!worker)
        return NULL;
    worker->schedule = schedule;
    worker->job = job_create(view, receive, worker);
    worker->block = malloc(sizeof *worker->block);
    worker->sink_worker = sink->worker_open ? sink->worker_open(sink->context) : sink->context;
    if (!worker->job || !worker->block || (sink->worker_open && !worker->sink_worker)) {
        worker_destroy(worker);
        return NULL;
    }
    worker->output = (struct td_output){worker->block->data, worker->block->data + BLOCK_SIZE};
    return worker;
}

static void free_blocks(struct block *block)
{
    for (struct block *next; block; block = next) {
        next = block->next;
        free(block);
    }
}

static void run_workers(struct schedule *schedule, const struct view *view, size_t wanted)
{
    struct worker *workers[MAX_THREADS];
    size_t count = 0, started = 1;
    while (count < wanted && (workers[count] = worker_create(schedule, view)))
        count++;
    if (!count) {
        error_set(&schedule->failure, TD_NO_MEMORY, OUT_OF_MEMORY);
        return;
    }
    while (started < count && os_thread_start(&workers[started]->thread, run_tasks, workers[started]))
        started++;
    run_tasks(workers[0]);
    for (size_t i = 1; i < started; i++)
        os_thread_join(workers[i]->thread);
    for (size_t i = 0; i < count; i++)
        worker_destroy(workers[i]);
}

enum td_status schedule_run(const struct view *view, const struct td_sink *sink, unsigned threads,
                            struct td_error *error)
{
    struct schedule schedule = {
        .sink = sink, .plan_mutex = OS_MUTEX_INIT, .mutex = OS_MUTEX_INIT, .advanced = OS_CONDITION_INIT};
    if (plan_init(&schedule.plan, view)) {
        uint64_t asked =
            threads ? min_u64(threads, MAX_THREADS) : min_u64(os_core_count(), DEFAULT_MAX_THREADS);
        run_workers(&schedule, &schedule.plan.view,
                    min_u64(asked, 1 + schedule.plan.total_weight / schedule.plan.cutter.piece_size));
    } else {
        error_set(&schedule.failure, TD_NO_MEMORY, OUT_OF_MEMORY);
    }
    for (size_t i = 0; i < MAX_OPEN_TASKS; i++)
        free_blocks(schedule.backlogs[i].first);
    free_blocks(schedule.spare_blocks);
    plan_free(&schedule.plan);
    return error_copy(error, &schedule.failure);
}
