/* A single-stepped run, read from its file: each thread's instructions, in order. */
#ifndef FIXTURE_STEPS_H
#define FIXTURE_STEPS_H

#include "builder.h"
#include "instruction.h"

enum fx_mark {
    FX_UNMARKED,
    /* Places in the kernel, each just before its instruction. */
    FX_MARK_STOP,   /* perf stops the trace of a task that is leaving its CPU */
    FX_MARK_SWITCH, /* the CPU passes to the next thread */
    FX_MARK_START,  /* perf starts the trace of a task that has arrived */
    FX_MARK_WAIT,   /* the idle thread waits for an interrupt */
    /* The instruction did not run: an exception was taken in its place. */
    FX_MARK_FAULT,
    FX_MARK_INTERRUPT,
};

/* User code, the kernel, and an interrupt of the kernel. */
enum { FX_STACK_LAYERS = 3 };

struct fx_step {
    uint64_t address;
    struct fx_instruction instruction;
    uint64_t data_address; /* 0 unless the steps give one. */
    enum fx_mark mark;
    const char *stacks[FX_STACK_LAYERS]; /* Each is "outer;inner", or NULL. */
};

struct fx_thread {
    uint64_t tid;
    struct fx_step *steps;
    size_t count;
    size_t next; /* The step that a replay has got to. */
};

struct fx_run {
    struct fx_thread *threads;
    size_t thread_count;
    struct fx_sink text; /* The stacks point into it. */
};

typedef struct fx_instruction fx_classifier(const uint8_t *code);

/* Reads the code from the loaded programs. The result must be freed even if the build fails. */
struct fx_run fx_read_run(struct fx_builder *builder, const char *name, fx_classifier *classify);
void fx_run_free(struct fx_run *run);

struct fx_step *fx_add_step(struct fx_thread *thread, const struct fx_step *step);
/* The index of the first step from `from` on that has the mark, or the thread's count. */
size_t fx_find_mark(const struct fx_thread *thread, size_t from, enum fx_mark mark);

/* A line of OUTPUT.truth. */
void fx_print_step(FILE *file, uint64_t tid, uint64_t cpu, const struct fx_step *step);

static inline bool fx_step_runs(const struct fx_step *step)
{
    return step->mark < FX_MARK_FAULT;
}

/* For a branch that is not the last step of its thread. */
static inline bool fx_is_taken(const struct fx_step *step)
{
    return step->instruction.kind != FX_CONDITIONAL ||
           step[1].address != step->address + step->instruction.size;
}

#endif
