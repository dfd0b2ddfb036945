#include "replay.h"

#include "arguments.h"
#include "container.h"
#include "expression.h"
#include "program.h"
#include "records.h"
#include "trace.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

enum { TICKS_IN_KERNEL = 500 };

struct thread {
    uint64_t tid;
    struct fx_step *steps;
    size_t count;
    size_t next;
};

struct tracer {
    struct fx_unit unit;
    struct fx_trace trace;
    bool is_open;
    bool has_started;
};

struct replay {
    struct fx_builder *builder;
    const struct fx_encoder *encoder;
    struct thread *threads;
    size_t thread_count;
    struct tracer *tracers; /* One for each CPU, or for each thread. */
    size_t tracer_count;
    struct fx_rings *rings;     /* One for each tracer, or NULL. */
    struct fx_identity running; /* Its time is the replay's clock; its tid is 0 when idle. */
    uint64_t pid, mean_slice, sync_period, buffer_size, lost_steps;
    uint64_t steps_to_overflow;
    bool with_switches;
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
        fx_ledger_add_step(&unit->ring->ledger, step);
    }
}

static struct thread *find_thread(struct replay *replay, uint64_t tid)
{
    for (size_t i = 0; i < replay->thread_count; i++)
        if (replay->threads[i].tid == tid)
            return &replay->threads[i];
    replay->threads = fx_grow_by_one(replay->threads, replay->thread_count, sizeof *replay->threads);
    replay->threads[replay->thread_count].tid = tid;
    return &replay->threads[replay->thread_count++];
}

static void load_steps(struct replay *replay)
{
    struct fx_builder *builder = replay->builder;
    FILE *file = fx_open_input(builder, fx_required_text(builder));
    if (!file)
        return;
    uint64_t tid = 0;
    uint64_t address = 0;
    for (char line[128]; fgets(line, sizeof line, file);) {
        uint64_t data_address = 0;
        if (sscanf(line, "%" SCNu64 " %" SCNx64 " %" SCNx64, &tid, &address, &data_address) < 2)
            break;
        uint8_t code[FX_LONGEST_INSTRUCTION];
        fx_read_code(builder, address, code, sizeof code);
        struct thread *thread = find_thread(replay, tid);
        thread->steps = fx_grow_by_one(thread->steps, thread->count, sizeof *thread->steps);
        thread->steps[thread->count++] =
            (struct fx_step){address, replay->encoder->classify(code), data_address};
    }
    if (!feof(file) || replay->thread_count == 0)
        fx_fail(builder, "each line of the steps must be a tid and a hex address");
    fclose(file);
    for (const struct thread *thread = replay->threads;
         !builder->failed && thread < replay->threads + replay->thread_count; thread++)
        if (thread->steps[thread->count - 1].instruction.kind != FX_SYSTEM_CALL)
            fx_fail(builder, "thread %" PRIu64 " does not end in a system call", thread->tid);
}

static void switch_to(struct replay *replay, uint64_t tid)
{
    struct fx_identity next = replay->running;
    next.tid = tid;
    next.pid = tid ? replay->pid : 0;
    if (replay->with_switches && tid != replay->running.tid)
        fx_write_context_switch(replay->builder, &replay->running, &next);
    replay->running = next;
}

static struct tracer *schedule(struct replay *replay, const struct thread *thread)
{
    struct fx_builder *builder = replay->builder;
    bool is_per_thread = builder->streams->is_per_thread;
    size_t index =
        is_per_thread ? (size_t)(thread - replay->threads) : fx_random(builder) % replay->tracer_count;
    if (!is_per_thread && index != replay->running.cpu) {
        switch_to(replay, 0);
        replay->running.cpu = index;
        replay->running.time += TICKS_IN_KERNEL;
    }
    switch_to(replay, thread->tid);

    struct tracer *tracer = &replay->tracers[index];
    if (!tracer->has_started && !builder->container->is_bare)
        fx_write_itrace_start(builder, &replay->running);
    tracer->has_started = true;
    if (replay->rings) {
        tracer->unit.ring = fx_rings_begin_slice(replay->rings, index);
        tracer->unit.out = &tracer->unit.ring->packets;
        tracer->unit.sync_period = replay->sync_period;
        /* A CoreSight unit is switched on afresh for each slice. */
        if (builder->streams->is_coresight)
            tracer->unit.next_sync = 0;
    } else if (!tracer->is_open) {
        fx_trace_open(builder, &tracer->trace, &replay->running);
        tracer->unit = (struct fx_unit){.out = &tracer->trace.packets, .sync_period = replay->sync_period};
        tracer->is_open = true;
    }
    replay->running.time += TICKS_IN_KERNEL;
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

/* Decoders agree on where the trace stops only if it stops at a branch that left a packet. */
static bool overflows_after(const struct replay *replay, const struct thread *thread, size_t index)
{
    return replay->steps_to_overflow == 0 && thread->steps[index].instruction.kind == FX_CONDITIONAL &&
           index + replay->lost_steps + 1 < thread->count;
}

static struct fx_stretch next_stretch(struct replay *replay, struct thread *thread)
{
    struct fx_stretch stretch = {
        .steps = &thread->steps[thread->next], .tid = thread->tid, .time = replay->running.time};
    uint64_t longest = replay->mean_slice / 2 + 1 + fx_random(replay->builder) % replay->mean_slice;
    while (stretch.count < longest && stretch.end == FX_END_INTERRUPT) {
        replay->steps_to_overflow -= replay->steps_to_overflow > 0;
        if (thread->steps[thread->next].instruction.kind == FX_SYSTEM_CALL)
            stretch.end = FX_END_SYSTEM_CALL;
        else if (overflows_after(replay, thread, thread->next))
            stretch.end = FX_END_OVERFLOW;
        thread->next++;
        stretch.count++;
    }
    return stretch;
}

static void run_slice(struct replay *replay, struct thread *thread)
{
    struct tracer *tracer = schedule(replay, thread);
    bool overflowed = false;
    do {
        struct fx_stretch stretch = next_stretch(replay, thread);
        stretch.follows_overflow = overflowed;
        tracer->unit.shown = 0;
        replay->encoder->encode(replay->encoder->context, &tracer->unit, &stretch);
        for (size_t i = 0; replay->truth && !replay->rings && i < stretch.count; i++)
            fprintf(replay->truth, "%" PRIu64 " %" PRIx64 "\n", thread->tid, stretch.steps[i].address);
        replay->running.time = fx_time_of_step(&stretch, stretch.count) + TICKS_IN_KERNEL;
        overflowed = stretch.end == FX_END_OVERFLOW;
        if (overflowed) {
            thread->next += replay->lost_steps;
            replay->steps_to_overflow = UINT64_MAX;
        }
    } while (overflowed);
    if (replay->rings)
        fx_ring_end_slice(tracer->unit.ring, &replay->running);
    else if (tracer->unit.out->total >= replay->buffer_size)
        write_buffers(replay);
}

static void run_threads_to_their_ends(struct replay *replay)
{
    for (size_t i = 0; i < replay->thread_count; i++)
        replay->threads[i].next = 0;
    for (bool any_ran = true; any_ran && !replay->builder->failed;) {
        any_ran = false;
        for (size_t i = 0; i < replay->thread_count; i++) {
            if (replay->threads[i].next < replay->threads[i].count) {
                run_slice(replay, &replay->threads[i]);
                any_ran = true;
            }
        }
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
    load_steps(&replay);
    replay.tracer_count =
        builder->streams->is_per_thread ? replay.thread_count : fx_positive(builder, "cpus", 1);
    replay.tracers = fx_resize(NULL, 0, replay.tracer_count, sizeof *replay.tracers);
    if (fx_has(builder, "ring") && !builder->failed)
        replay.rings = fx_rings_open(builder, encoder->driver, replay.tracer_count);

    for (uint64_t loops = fx_positive(builder, "loops", 1); loops > 0 && !builder->failed; loops--)
        run_threads_to_their_ends(&replay);
    switch_to(&replay, 0);
    if (replay.rings)
        fx_rings_close(replay.rings, replay.truth);
    else
        write_buffers(&replay);
    builder->variables[FX_VARIABLE_TIME].value = replay.running.time + TICKS_IN_KERNEL;

    if (replay.truth && fclose(replay.truth) != 0)
        fx_fail(builder, "cannot write the list of steps");
    for (size_t i = 0; i < replay.thread_count; i++)
        free(replay.threads[i].steps);
    free(replay.threads);
    free(replay.tracers);
}
