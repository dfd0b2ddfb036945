#include "core/run/pull.h"

#include "base/os.h"
#include "core/job/course.h"
#include "core/model/error.h"
#include "core/run/plan.h"

struct pull {
    struct plan plan;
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

static void run_tasks(void *argument)
{
    struct pull *pull = argument;
    for (; !pull->job->stopped && plan_next(&pull->plan, &pull->task); pull->job->course->sequence++) {
        if (pull->plan.cutter.reader.failed)
            job_fail(pull->job, TD_IO_FAILED, READ_FAILED);
        task_run(pull->job, &pull->task);
    }
    job_finish(pull->job);
}

struct pull *pull_create(const struct view *view)
{
    struct pull *pull = calloc(1, sizeof *pull);
    if (!pull)
        return NULL;
    pull->job = plan_init(&pull->plan, view) ? job_create(&pull->plan.view, hand_over, pull) : NULL;
    pull->fiber = os_fiber_create(run_tasks, pull);
    if (pull->job && pull->fiber)
        return pull;
    pull_destroy(pull);
    return NULL;
}

const struct td_batch *pull_next(struct pull *pull, struct td_error *error)
{
    if (os_fiber_resume(pull->fiber))
        return pull->batch;
    error_copy(error, &pull->job->course->failure);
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
    plan_free(&pull->plan);
    free(pull);
}
