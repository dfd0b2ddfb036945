#include "core/scheduler/pull.h"

#include "base/os.h"
#include "core/job/job_private.h"
#include "core/model/error.h"
#include "core/scheduler/planner.h"

struct pull {
    struct planner planner;
    struct job *job;
    struct os_fiber *fiber;
    const struct td_batch *batch; /* set while the fiber is paused */
    bool abandoned;
    struct task task;
};

static bool hand_over(void *receiver, const struct td_batch *batch)
{
    struct pull *pull = receiver;
    pull->batch = batch;
    os_fiber_pause(pull->fiber);
    pull->batch = NULL;
    return !pull->abandoned;
}

static void give_empty_batch(struct pull *pull)
{
    struct job *job = pull->job;
    if (job->selection->asked.flags & TD_SELECT_EMPTY_BATCHES && !job->stopped &&
        !hand_over(pull, &(struct td_batch){job->items, .sequence = job->core->sequence}))
        job_fail(job, TD_STOPPED, "stopped by the caller");
}

static void execute_tasks(void *argument)
{
    struct pull *pull = argument;
    for (; !pull->job->stopped && planner_next(&pull->planner, &pull->task); pull->job->core->sequence++) {
        if (pull->planner.cutter.reader.failed)
            job_fail(pull->job, TD_IO_FAILED, READ_FAILED);
        task_execute(pull->job, &pull->task);
        give_empty_batch(pull);
    }
    struct time_order *order = pull->planner.order;
    uint64_t number;
    for (struct page *page;
         order && !pull->job->stopped && (page = time_order_next(order, pull->job, &number));) {
        time_order_emit(order, pull->job, page);
        time_order_give_back(order, page);
        give_empty_batch(pull);
    }
    job_finish(pull->job);
}

struct pull *pull_create(const struct view *view)
{
    struct pull *pull = calloc(1, sizeof *pull);
    if (!pull)
        return NULL;
    pull->job = planner_init(&pull->planner, view) && planner_start_time_order(&pull->planner, 1)
                    ? job_create(&pull->planner.view, hand_over, pull)
                    : NULL;
    pull->fiber = os_fiber_create(execute_tasks, pull);
    if (pull->job && view->resumption)
        pull->job->core->sequence = view->resumption->sequence;
    if (pull->job && pull->fiber)
        return pull;
    pull_destroy(pull);
    return NULL;
}

const struct td_batch *pull_next(struct pull *pull, struct td_error *error)
{
    if (os_fiber_resume(pull->fiber))
        return pull->batch;
    error_copy(error, &pull->job->core->failure);
    return NULL;
}

void pull_destroy(struct pull *pull)
{
    if (!pull)
        return;
    /* A paused decoder is let run to its end, so that it frees what it holds. */
    pull->abandoned = true;
    while (pull->batch)
        os_fiber_resume(pull->fiber);
    os_fiber_free(pull->fiber);
    job_destroy(pull->job);
    planner_free(&pull->planner);
    free(pull);
}
