/* Turns a selection into tasks, in file order. Tasks are made as they are asked for, so planning takes no
 * memory however large the file is. Trace in time order is no task of the planner's: it comes after them all,
 * as the pages of time_order.h. */
#ifndef CORE_SCHEDULER_PLANNER_H
#define CORE_SCHEDULER_PLANNER_H

#include "core/scheduler/cuts.h"
#include "core/scheduler/time_order.h"

enum part_type { PART_PREFACE, PART_NOTE, PART_RECORDS, PART_PIECE, PART_TAIL };

struct task_part {
    enum part_type type;
    const struct note *note;
    const struct section *section;
    struct piece piece; /* for records, only begin and end; for a tail, only the stream */
};

enum { TASK_PARTS = 128 };

struct task {
    size_t part_count;
    uint64_t weight; /* bytes of input */
    struct task_part parts[TASK_PARTS];
};

struct planned_stream {
    struct stream_progress progress;
    uint64_t end; /* of the part that is selected */
    size_t next_buffer;
    bool started;
};

/* A gap that came to light after the trace around it was shown. */
struct late_mark {
    const struct stream *stream;
    struct mark mark;
};

/* Live input has a plan for each portion. This tells a plan where to start and stop, and is kept up by it. */
struct resumption {
    ARRAY(struct planned_stream) streams;
    ARRAY(struct late_mark) late_marks; /* they end the preface */
    uint64_t sequence;                  /* of the plan's first task */
    uint64_t task_count;                /* of all plans so far */
    struct output_chunk *spare_chunks;  /* kept, since fresh memory costs more than printing into it */
};

struct planner {
    struct view view; /* for the jobs that run its tasks */
    struct cutter cutter;
    struct planned_stream *streams;
    uint64_t total_weight;
    struct time_order *order; /* NULL until planner_start_time_order has made one */
    bool preface_given, common_tail_given;
    size_t note, section, arrival, tail_stream; /* the index of the next of each */
    uint64_t position;                          /* within the section, or 0 */
    const struct stream *stream;                /* being divided, up to `goal` */
    uint64_t goal;
};

/* False when memory runs out. */
bool planner_init(struct planner *planner, const struct view *view);
void planner_free(struct planner *planner);

/* False at the end. */
bool planner_next(struct planner *planner, struct task *task);

/* How many threads the selection has work for. */
uint64_t planner_useful_threads(const struct planner *planner);

/* Sets `order` if the selection has pages, for so many threads to take. False when memory runs out. */
bool planner_start_time_order(struct planner *planner, unsigned threads);

/* Runs a task and flushes its items. */
void task_execute(struct job *job, const struct task *task);

#endif
