#include "replay.h"

#include "arguments.h"
#include "container.h"
#include "expression.h"
#include "kernel.h"
#include "records.h"
#include "trace.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { TICKS_IN_KERNEL = 500 };

struct tracer {
    struct fx_unit unit;
    struct fx_trace trace;
    bool is_open;
    bool has_started;
    bool is_flowing; /* Its last stretch ended in FX_END_FLOWING. */
};

struct replay {
    struct fx_builder *builder;
    const struct fx_encoder *encoder;
    struct fx_run run;
    struct fx_kernel kernel;
    struct fx_run playing;  /* The run, with what the kernel adds in this loop. */
    struct tracer *tracers; /* One for each CPU, or for each thread. */
    size_t tracer_count;
    struct fx_rings *rings;     /* One for each tracer, or NULL. */
    struct fx_identity running; /* Its time is the replay's clock; its tid is 0 when idle. */
    uint64_t pid, mean_slice, sync_period, buffer_size, lost_steps;
    uint64_t steps_to_overflow, overflow_period, skipped_steps;
    uint64_t switch_distance; /* Steps from a switch record to the switch in a whole system's trace. */
    bool with_switches, is_system_wide;
    FILE *truth;
};

bool fx_take_sync(struct fx_unit *unit)
{
    if (unit->out->total < unit->next_sync)
        return false;
    unit->next_sync = unit->out->total + unit->sync_period;
    return true;
}

void fx_mark_sync(struct fx_unit *unit)
{
    if (unit->ring)
        fx_ring_mark_sync(unit->ring);
}

void fx_mark_shown(struct fx_unit *unit, const struct fx_stretch *stretch, size_t count)
{
    if (!unit->ring)
        return;
    struct fx_traced_step step = {.tid = stretch->tid,
                                  .proof = fx_ring_proof_position(unit->ring),
                                  .batch = unit->ring->ledger.step_count};
    for (; unit->shown < count; unit->shown++) {
        step.address = stretch->steps[unit->shown].address;
        step.time = fx_time_of_step(stretch, unit->shown);
        if (fx_step_runs(&stretch->steps[unit->shown]))
            fx_ledger_add_step(&unit->ring->ledger, step);
    }
}

void fx_push_return(struct fx_unit *unit, uint64_t address, size_t depth)
{
    uint64_t *addresses = unit->return_addresses;
    if (unit->return_count == depth)
        memmove(addresses, addresses + 1, --unit->return_count * sizeof *addresses);
    addresses[unit->return_count++] = address;
}

static void check_ends(struct replay *replay)
{
    for (size_t i = 0; i < replay->run.thread_count && !replay->builder->failed; i++) {
        const struct fx_thread *thread = &replay->run.threads[i];
        const struct fx_step *last = &thread->steps[thread->count - 1];
        if (last->instruction.kind != FX_SYSTEM_CALL && last->mark != FX_MARK_FAULT)
            fx_fail(replay->builder, "thread %" PRIu64 " does not end in a system call or a fault",
                    thread->tid);
    }
}

/* Time that the trace does not show. A whole system's trace shows it all. */
static void pass_time_in_kernel(struct replay *replay)
{
    replay->running.time += replay->is_system_wide ? 0 : TICKS_IN_KERNEL;
}

static void switch_to(struct replay *replay, uint64_t tid)
{
    struct fx_identity leaving = replay->running;
    replay->running.tid = tid;
    replay->running.pid = tid ? replay->pid : 0;
    struct fx_identity arriving = replay->running;
    leaving.time -= replay->switch_distance * FX_TICKS_PER_STEP;
    arriving.time += replay->switch_distance * FX_TICKS_PER_STEP;
    if (replay->with_switches && tid != leaving.tid)
        fx_write_context_switch(replay->builder, &leaving, &arriving);
}

static struct tracer *start_tracer(struct replay *replay, size_t index)
{
    struct fx_builder *builder = replay->builder;
    struct tracer *tracer = &replay->tracers[index];
    if (!tracer->has_started && !builder->container->is_bare)
        fx_write_itrace_start(builder, &replay->running);
    tracer->has_started = true;
    if (replay->rings) {
        tracer->unit.ring = fx_rings_begin_slice(replay->rings, index);
        tracer->unit.out = &tracer->unit.ring->packets;
        tracer->unit.sync_period = replay->sync_period;
    } else if (!tracer->is_open) {
        fx_trace_open(builder, &tracer->trace, &replay->running);
        tracer->unit = (struct fx_unit){.out = &tracer->trace.packets, .sync_period = replay->sync_period};
        tracer->is_open = true;
    }
    /* A CoreSight unit that is switched on afresh starts with a sync point. */
    if (builder->streams->is_coresight &&
        (replay->rings || (fx_is_traced(&replay->kernel) && !replay->is_system_wide)))
        tracer->unit.next_sync = 0;
    return tracer;
}

static void write_buffers(struct replay *replay)
{
    for (size_t i = 0; i < replay->tracer_count; i++) {
        struct tracer *tracer = &replay->tracers[i];
        tracer->trace.identity.time = replay->running.time;
        if (tracer->is_open)
            fx_trace_close(&tracer->trace);
        tracer->is_open = false;
    }
    if (!replay->builder->container->is_bare)
        fx_write_finished_round(replay->builder);
}

/* FX_END_INTERRUPT unless the kernel's trace is cut just before this step. */
static enum fx_stretch_end cut_before(const struct replay *replay, const struct fx_step *step)
{
    if (replay->is_system_wide)
        return step->mark == FX_MARK_SWITCH || step->mark == FX_MARK_WAIT ? FX_END_FLOWING : FX_END_INTERRUPT;
    return step->mark == FX_MARK_STOP ? FX_END_STOP : FX_END_INTERRUPT;
}

/* Decoders agree on where the trace stops only if it stops at a branch that left a packet. The thread must
 * still be running where it resumes. */
static bool overflows_after(const struct replay *replay, const struct fx_thread *thread, size_t index)
{
    size_t resumed = index + replay->lost_steps + 1;
    if (replay->steps_to_overflow > 0 || thread->steps[index].instruction.kind != FX_CONDITIONAL ||
        !fx_step_runs(&thread->steps[index]) || resumed >= thread->count ||
        !fx_step_runs(&thread->steps[resumed]))
        return false;
    for (size_t i = index + 1; i <= resumed; i++)
        if (cut_before(replay, &thread->steps[i]) != FX_END_INTERRUPT)
            return false;
    return true;
}

/* Moves the thread on to the stretch's end. */
static struct fx_stretch next_stretch(struct replay *replay, struct fx_thread *thread)
{
    struct fx_stretch stretch = {
        .steps = &thread->steps[thread->next], .tid = thread->tid, .time = replay->running.time};
    bool is_user_only = !fx_is_traced(&replay->kernel);
    uint64_t longest = UINT64_MAX;
    if (is_user_only)
        longest = replay->mean_slice / 2 + 1 + fx_random(replay->builder) % replay->mean_slice;
    while (stretch.count < longest && stretch.end == FX_END_INTERRUPT) {
        const struct fx_step *step = &thread->steps[thread->next++];
        if (is_user_only && !fx_step_runs(step)) {
            stretch.end = step->mark == FX_MARK_FAULT ? FX_END_FAULT : FX_END_INTERRUPT;
            break;
        }
        stretch.count++;
        replay->steps_to_overflow -= replay->steps_to_overflow > 0;
        if (is_user_only && step->instruction.kind == FX_SYSTEM_CALL)
            stretch.end = FX_END_SYSTEM_CALL;
        else if (overflows_after(replay, thread, thread->next - 1))
            stretch.end = FX_END_OVERFLOW;
        else if (!is_user_only)
            stretch.end = cut_before(replay, step + 1);
    }
    return stretch;
}

static void encode(struct replay *replay, struct tracer *tracer, const struct fx_stretch *stretch)
{
    tracer->unit.shown = 0;
    replay->encoder->encode(replay->encoder->context, &tracer->unit, stretch);
    tracer->is_flowing = stretch->end == FX_END_FLOWING;
    replay->running.time = fx_time_of_step(stretch, stretch->count);
    pass_time_in_kernel(replay);
}

/* Plays a thread until it leaves the CPU. */
static void play(struct replay *replay, struct tracer *tracer, struct fx_thread *thread)
{
    enum fx_stretch_start start = tracer->is_flowing ? FX_START_FLOWING : FX_START_TRACE_ON;
    for (;; start = FX_START_AFTER_OVERFLOW) {
        struct fx_stretch stretch = next_stretch(replay, thread);
        stretch.start = start;
        encode(replay, tracer, &stretch);
        const struct fx_step *end = &thread->steps[thread->next];
        for (const struct fx_step *step = stretch.steps; replay->truth && !replay->rings && step < end;
             step++)
            fx_print_step(replay->truth, thread->tid, replay->running.cpu, step);
        if (stretch.end != FX_END_OVERFLOW)
            return;
        thread->next += replay->lost_steps;
        /* Otherwise one switch could follow another before that one's records are written. */
        replay->running.time += replay->is_system_wide ? replay->lost_steps * FX_TICKS_PER_STEP : 0;
        replay->steps_to_overflow = replay->overflow_period;
    }
}

static void play_idle(struct replay *replay, const struct fx_thread *half_round)
{
    struct fx_thread idle = *half_round;
    play(replay, start_tracer(replay, replay->running.cpu), &idle);
}

static void fall_idle(struct replay *replay)
{
    bool was_running = replay->running.tid != 0;
    switch_to(replay, 0);
    if (was_running && replay->is_system_wide)
        play_idle(replay, &replay->kernel.falling_idle);
}

static struct tracer *schedule(struct replay *replay, const struct fx_thread *thread)
{
    struct fx_builder *builder = replay->builder;
    bool is_per_thread = builder->streams->is_per_thread;
    size_t index = is_per_thread ? (size_t)(thread - replay->playing.threads)
                                 : fx_random(builder) % replay->tracer_count;
    /* A traced kernel was seen to switch the thread out, so it cannot simply run on. */
    if (fx_is_traced(&replay->kernel) && thread->tid == replay->running.tid)
        fall_idle(replay);
    if (!is_per_thread && index != replay->running.cpu) {
        fall_idle(replay);
        replay->running.cpu = index;
        replay->running.time += TICKS_IN_KERNEL;
    }
    if (replay->is_system_wide && replay->running.tid == 0)
        play_idle(replay, &replay->kernel.waking);
    switch_to(replay, thread->tid);
    struct tracer *tracer = start_tracer(replay, index);
    pass_time_in_kernel(replay);
    return tracer;
}

/* With the kernel traced, a thread is next seen at a mark. Its last step is a mark that it never runs. */
static void skip_to_next_slice(const struct replay *replay, struct fx_thread *thread)
{
    if (!fx_is_traced(&replay->kernel))
        return;
    thread->next =
        fx_find_mark(thread, thread->next, replay->is_system_wide ? FX_MARK_SWITCH : FX_MARK_START);
    thread->next += thread->next + 1 == thread->count;
}

static void run_slice(struct replay *replay, struct fx_thread *thread)
{
    struct tracer *tracer = schedule(replay, thread);
    play(replay, tracer, thread);
    skip_to_next_slice(replay, thread);
    if (replay->rings)
        fx_ring_end_slice(tracer->unit.ring, &replay->running);
    else if (tracer->unit.out->total >= replay->buffer_size)
        write_buffers(replay);
}

static void run_threads_to_their_ends(struct replay *replay)
{
    size_t count = replay->run.thread_count;
    struct fx_thread *threads = fx_resize(NULL, 0, count, sizeof *threads);
    replay->playing = (struct fx_run){.threads = threads, .thread_count = count};
    for (size_t i = 0; i < count; i++) {
        threads[i] = fx_add_kernel(&replay->kernel, &replay->run.threads[i]);
        threads[i].next = replay->skipped_steps;
        skip_to_next_slice(replay, &threads[i]);
    }
    for (bool any_ran = true; any_ran && !replay->builder->failed;) {
        any_ran = false;
        for (size_t i = 0; i < count; i++) {
            if (threads[i].next < threads[i].count) {
                run_slice(replay, &threads[i]);
                any_ran = true;
            }
        }
    }
    fx_run_free(&replay->playing);
}

/* A whole system's recording ends with every CPU waiting in its idle thread. */
static void stop_flowing_tracers(struct replay *replay)
{
    for (size_t cpu = 0; cpu < replay->tracer_count; cpu++) {
        if (!replay->tracers[cpu].is_flowing)
            continue;
        replay->running.cpu = cpu;
        struct fx_stretch stop = {.steps = replay->kernel.waking.steps,
                                  .time = replay->running.time,
                                  .start = FX_START_FLOWING,
                                  .end = FX_END_STOP};
        encode(replay, start_tracer(replay, cpu), &stop);
    }
}

static FILE *open_truth(struct fx_builder *builder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s.truth", builder->output_path);
    FILE *file = fopen(path, "w");
    if (!file)
        fx_fail(builder, "cannot write %s", path);
    return file;
}

static void read_options(struct replay *replay)
{
    struct fx_builder *builder = replay->builder;
    replay->running = fx_read_identity(builder);
    replay->pid = replay->running.pid;
    replay->running.pid = replay->running.tid = 0;
    replay->running.time += TICKS_IN_KERNEL;
    replay->mean_slice = fx_positive(builder, "slice", 1000);
    replay->sync_period = fx_positive(builder, "sync", 4096);
    bool has_ring = fx_has(builder, "ring");
    replay->buffer_size = has_ring ? 0 : fx_positive(builder, "buffer", 1 << 20);
    replay->steps_to_overflow = has_ring ? UINT64_MAX : fx_number(builder, "overflow", UINT64_MAX);
    replay->overflow_period = fx_number(builder, "overflow_every", UINT64_MAX);
    replay->skipped_steps = fx_number(builder, "skip", 0);
    replay->is_system_wide = fx_flag(builder, "system_wide", false);
    if (replay->is_system_wide && (has_ring || builder->streams->is_per_thread || !fx_has(builder, "kernel")))
        fx_fail(builder, "system_wide needs kernel=, and goes with neither a ring nor per_thread");
    replay->switch_distance = fx_number(builder, "switch_distance", 10) * replay->is_system_wide;
    replay->lost_steps = fx_number(builder, "lost", 50);
    replay->with_switches =
        fx_flag(builder, "switches", !builder->streams->is_per_thread && !builder->container->is_bare);
    if (fx_flag(builder, "truth", false))
        replay->truth = open_truth(builder);
}

void fx_replay(struct fx_builder *builder, const struct fx_encoder *encoder)
{
    struct replay replay = {.builder = builder, .encoder = encoder};
    read_options(&replay);
    replay.run = fx_read_run(builder, fx_required_text(builder), encoder->classify);
    check_ends(&replay);
    fx_kernel_open(&replay.kernel, builder, encoder->classify);
    replay.tracer_count =
        builder->streams->is_per_thread ? replay.run.thread_count : fx_positive(builder, "cpus", 1);
    replay.tracers = fx_resize(NULL, 0, replay.tracer_count, sizeof *replay.tracers);
    if (fx_has(builder, "ring") && !builder->failed)
        replay.rings = fx_rings_open(builder, encoder->driver, replay.tracer_count);

    for (uint64_t loops = fx_positive(builder, "loops", 1); loops > 0 && !builder->failed; loops--)
        run_threads_to_their_ends(&replay);
    fall_idle(&replay);
    stop_flowing_tracers(&replay);
    if (replay.rings)
        fx_rings_close(replay.rings, replay.truth);
    else
        write_buffers(&replay);
    builder->variables[FX_VARIABLE_TIME].value = replay.running.time + TICKS_IN_KERNEL;

    if (replay.truth && fclose(replay.truth) != 0)
        fx_fail(builder, "cannot write the list of steps");
    fx_run_free(&replay.run);
    fx_kernel_close(&replay.kernel);
    free(replay.tracers);
}
