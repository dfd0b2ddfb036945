/* Following the code between the things that the trace tells.
 *
 * Each step is planned first: the blocks from the current address to a goal. The plan is emitted only once
 * the trace has borne it out, so code that does not match the trace gives an error and no instructions. Flow
 * is then lost, and is taken up again at the next address in the trace. */
#ifndef PT_WALK_H
#define PT_WALK_H

#include "backends/pt/libipt/code.h"
#include "backends/pt/timeline.h"
#include "core/model/error.h"

enum { RETURN_STACK_SIZE = 64 };

enum walk_state {
    WALK_OFF, /* nothing is being traced, or no flow was asked for */
    WALK_ON,
    WALK_LOST,
};

enum walk_goal {
    TO_DECISION, /* through the next instruction that needs the trace */
    TO_ADDRESS,  /* up to an address, not through it */
    TO_PTWRITE,
    TO_DISABLE, /* through the instruction that turned tracing off, given the address after it if known */
};

struct step {
    const struct code_block *block;
    uint64_t address, last, next; /* `next` is where it goes if it needs no trace */
    uint32_t count;               /* fewer than the block's if the goal lies inside it */
};

struct walk {
    struct job *job;
    struct flow *flow;
    struct timeline *timeline;
    struct code *code;
    const struct pt_setup *setup;
    uint64_t offset; /* in the stream, for the items */

    enum walk_state state;
    uint64_t ip;
    enum isa isa, next_isa; /* a mode, like a guest, takes effect at the next jump */
    bool in_guest, next_in_guest;
    struct region region; /* of the last block, in the process below */
    int32_t region_pid;
    uint64_t mapped_time; /* of the newest mapping that has run, if the trace's own time lags it */
    ARRAY(struct step) plan;

    uint64_t returns[RETURN_STACK_SIZE];
    unsigned return_top, return_count;
    enum td_cause loss; /* why flow was last lost */
    bool was_lost;      /* calls may have gone unseen */
    bool is_reported;   /* no code has run since the image below, or none, was reported missing */
    const struct td_image *reported;
    struct table announced; /* the mappings whose records this segment has shown */
};

void walk_begin_segment(struct walk *walk);
void walk_free(struct walk *walk);

/* Each does nothing unless the walk is on. Planning returns the last step, or NULL with the walk no longer
 * on, having reported why. A plan to the current address is one empty step. */
const struct step *walk_plan(struct walk *walk, enum walk_goal goal, uint64_t address);
void walk_emit_plan(struct walk *walk);

/* Whether the code leads to an address without the trace's help. Nothing is emitted. */
bool walk_can_reach(struct walk *walk, uint64_t address);

/* Each emits the plan, and takes the decision that ends it. `target` may be NO_ADDRESS. */
void walk_take_outcome(struct walk *walk, bool taken);
void walk_take_target(struct walk *walk, uint64_t target);
void walk_take_disable(struct walk *walk, uint64_t target);

/* A transfer that no instruction made. Either end may be NO_ADDRESS. */
void walk_transfer(struct walk *walk, uint64_t from, uint64_t to, enum td_branch_kind kind);

/* Goes on at an address from the trace. If flow was lost, that is an entry into the trace. */
void walk_resume(struct walk *walk, uint64_t address);

/* Sets the address, showing no branch. */
void walk_jump(struct walk *walk, uint64_t address);

void walk_forget_calls(struct walk *walk);

/* Drops the plan, which the trace contradicts. */
void walk_mismatch(struct walk *walk, const char *trace_has);

/* Where the trace ends: reports if the code goes on into a loop that leaves no trace. */
void walk_end(struct walk *walk);

#endif
