/* Turns a selection into tasks, in file order. Tasks are made as they are asked for, so planning takes no
 * memory however large the file is. */
#ifndef CORE_RUN_PLAN_H
#define CORE_RUN_PLAN_H

#include "core/run/cuts.h"

enum step_type { STEP_PREFACE, STEP_NOTE, STEP_RECORDS, STEP_PIECE, STEP_RECORDS_TAIL, STEP_STREAM_TAIL };

struct step {
    enum step_type type;
    const struct note *note;
    const struct section *section;
    struct piece piece; /* for records, only begin and end; for a tail, only the stream */
};

enum { TASK_STEPS = 128 };

struct task {
    size_t step_count;
    uint64_t weight; /* bytes of input */
    struct step steps[TASK_STEPS];
};

struct plan_stream {
    struct stream_progress progress;
    uint64_t end; /* of the part that is selected */
    size_t next_buffer;
    bool started;
};

struct plan {
    struct view view; /* for the jobs that run its tasks */
    struct cutter cutter;
    struct plan_stream *streams;
    uint64_t total_weight;
    bool preface_given;
    size_t note, section, arrival, tail;
    uint64_t position;           /* within the section, or 0 */
    const struct stream *stream; /* being divided, up to `goal` */
    uint64_t goal;
};

/* False when memory runs out. */
bool plan_init(struct plan *plan, const struct view *view);
void plan_free(struct plan *plan);

/* False at the end. */
bool plan_next(struct plan *plan, struct task *task);

/* Runs a task and flushes its items. */
void task_run(struct job *job, const struct task *task);

#endif
