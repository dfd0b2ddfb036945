#include "kernel.h"

#include "arguments.h"
#include "expression.h"

#include <stdlib.h>
#include <string.h>

/* As in the model kernel: the first three entries each have a path for each action. */
enum { RESUME, RESCHEDULE, DELIVER_SIGNAL, EXIT, ACTIONS };
enum { SYSTEM_CALL = 0, INTERRUPT = ACTIONS, FAULT = 2 * ACTIONS };
enum { KERNEL_INTERRUPT = 3 * ACTIONS, NEW_THREAD, IDLE, PATH_COUNT };

/* Adds a kernel step whose stack lies on that of `below`. */
static struct fx_step *add_above(struct fx_thread *out, const struct fx_step *step,
                                 const struct fx_step *below)
{
    struct fx_step *added = fx_add_step(out, step);
    memcpy(added->stacks, below->stacks, sizeof added->stacks);
    added->stacks[below->stacks[1] ? 2 : 1] = step->stacks[0];
    return added;
}

/* Interrupts the kernel ahead of the step that was added last. */
static void interrupt_kernel(const struct fx_kernel *kernel, struct fx_thread *out)
{
    const struct fx_thread *path = &kernel->paths.threads[KERNEL_INTERRUPT];
    struct fx_step resumed = out->steps[out->count - 1];
    resumed.mark = FX_UNMARKED;
    out->steps[out->count - 1].mark = FX_MARK_INTERRUPT;
    for (size_t i = 0; i < path->count; i++)
        add_above(out, &path->steps[i], &resumed);
    fx_add_step(out, &resumed);
}

/* Interrupts are masked in the entry code and in the scheduler. */
static bool takes_interrupts(const struct fx_step *step)
{
    const char *stack = step->stacks[0];
    return stack && strstr(stack, ";do_") && !strstr(stack, ";__schedule");
}

static void add_path(const struct fx_kernel *kernel, struct fx_thread *out, size_t entry, size_t action,
                     const struct fx_step *below)
{
    const struct fx_thread *path = &kernel->paths.threads[entry + action];
    size_t end = action == EXIT ? fx_find_mark(path, 0, FX_MARK_SWITCH) + 1 : path->count;
    for (size_t i = 0; i < end; i++) {
        add_above(out, &path->steps[i], below);
        if (entry != INTERRUPT && takes_interrupts(&path->steps[i]) &&
            fx_chance(kernel->builder, kernel->interrupts))
            interrupt_kernel(kernel, out);
    }
}

/* Adds a user step, and the kernel's part if it enters the kernel. `next` is NULL at the thread's end. */
static void add_user_step(const struct fx_kernel *kernel, struct fx_thread *out, const struct fx_step *step,
                          const struct fx_step *next)
{
    fx_add_step(out, step);
    if (!fx_is_traced(kernel) || (fx_step_runs(step) && step->instruction.kind != FX_SYSTEM_CALL))
        return;
    size_t entry = step->mark == FX_MARK_FAULT       ? FAULT
                   : step->mark == FX_MARK_INTERRUPT ? INTERRUPT
                                                     : SYSTEM_CALL;
    uint64_t onward = step->address + (entry == SYSTEM_CALL ? step->instruction.size : 0);
    size_t action = fx_chance(kernel->builder, 2) ? RESCHEDULE : RESUME;
    if (!next || next->address != onward)
        action = next ? DELIVER_SIGNAL : EXIT;
    add_path(kernel, out, entry, action, step);
}

struct fx_thread fx_add_kernel(const struct fx_kernel *kernel, const struct fx_thread *thread)
{
    struct fx_thread out = {.tid = thread->tid};
    if (fx_is_traced(kernel)) {
        const struct fx_thread *birth = &kernel->paths.threads[NEW_THREAD];
        for (size_t i = fx_find_mark(birth, 0, FX_MARK_SWITCH); i < birth->count; i++)
            add_above(&out, &birth->steps[i], thread->steps);
    }
    const struct fx_step *end = thread->steps + thread->count;
    for (const struct fx_step *step = thread->steps; step < end; step++) {
        struct fx_step attempt = *step;
        attempt.mark = fx_chance(kernel->builder, kernel->page_faults)  ? FX_MARK_FAULT
                       : fx_chance(kernel->builder, kernel->interrupts) ? FX_MARK_INTERRUPT
                                                                        : FX_UNMARKED;
        if (attempt.mark != FX_UNMARKED)
            add_user_step(kernel, &out, &attempt, step);
        add_user_step(kernel, &out, step, step + 1 < end ? step + 1 : NULL);
    }
    return out;
}

/* The idle path goes twice round its loop, so one whole round lies between its two switches. */
static void cut_idle_round(struct fx_kernel *kernel)
{
    const struct fx_thread *path = &kernel->paths.threads[IDLE];
    size_t first = fx_find_mark(path, 0, FX_MARK_SWITCH);
    size_t wait = fx_find_mark(path, first, FX_MARK_WAIT);
    size_t last = fx_find_mark(path, wait, FX_MARK_SWITCH);
    if (last == path->count) {
        fx_fail(kernel->builder, "the kernel's idle path lacks its marks");
        return;
    }
    for (size_t i = first; i <= wait; i++)
        fx_add_step(&kernel->falling_idle, &path->steps[i]);
    fx_add_step(&kernel->waking, &path->steps[wait]);
    interrupt_kernel(kernel, &kernel->waking);
    for (size_t i = wait + 1; i <= last; i++)
        fx_add_step(&kernel->waking, &path->steps[i]);
}

void fx_kernel_open(struct fx_kernel *kernel, struct fx_builder *builder, fx_classifier *classify)
{
    *kernel = (struct fx_kernel){.builder = builder, .page_faults = fx_number(builder, "page_faults", 0)};
    const char *name = fx_text(builder, "kernel", NULL);
    if (!name)
        return;
    kernel->interrupts = fx_number(builder, "interrupts", 200);
    kernel->paths = fx_read_run(builder, name, classify);
    if (kernel->paths.thread_count == PATH_COUNT)
        cut_idle_round(kernel);
    else
        fx_fail(builder, "%s does not have the kernel's %d paths", name, PATH_COUNT);
}

void fx_kernel_close(struct fx_kernel *kernel)
{
    fx_run_free(&kernel->paths);
    free(kernel->falling_idle.steps);
    free(kernel->waking.steps);
}
