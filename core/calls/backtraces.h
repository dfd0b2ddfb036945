/* Stacks as they stood at a fault, at a signal, or at their thread's end, as entries of the log. */
#ifndef CALLS_BACKTRACES_H
#define CALLS_BACKTRACES_H

#include "core/calls/stack.h"

struct backtraces {
    struct log *log;
    bool is_wanted;
    uint64_t most_frames;
    uint64_t most_served, served; /* faults after which the thread went on as if nothing had happened */
};

/* The last instruction of a stack, and the offset of its packet. */
struct last_insn {
    struct location at;
    uint64_t offset;
};

struct backtraces backtraces_for(const struct selection *selection, struct log *log);

/* For one that flow comes back from, or with a `handler` for one that ends in a signal. */
void backtrace_at_interruption(struct backtraces *backtraces, const struct stack *stack,
                               const struct interruption *interruption, const struct location *handler);

/* `is_cut_off` says that trace was lost after it. */
void backtrace_at_end(struct backtraces *backtraces, const struct stack *stack, const struct last_insn *last,
                      bool is_cut_off);

/* Says how many served faults were left out, if any were. */
void backtraces_note_omissions(struct backtraces *backtraces);

/* Whether the stack has all the frames that its backtrace would show, down to main or the like. */
bool backtrace_is_complete(const struct backtraces *backtraces, const struct stack *stack);

#endif
