/* The rules for what a crossing does to a stack, and what they need to know of the recording.
 *
 * A call pushes a frame, and a return to that frame's return address pops it. A jump to another function
 * takes the top frame's place, as an unwinder would see it. Everything else is settled by evidence: the
 * addresses at which frames return, flow was interrupted, setjmp was called or an exception would land. Where
 * there is none, or it allows two answers, the frames in doubt are given up as lost. */
#ifndef CALLS_RULES_H
#define CALLS_RULES_H

#include "core/calls/stack.h"

struct rules {
    bool hides_returns; /* the trace leaves out returns that follow from the code */
    bool has_signals;   /* and threads with stacks of their own, which a bare machine's tasks are not */
    /* Called while the interrupted frames are still there. `handler` is NULL but for a signal. May be NULL.
     */
    void (*report)(void *context, const struct stack *stack, const struct interruption *interruption,
                   const struct location *handler);
    /* Leaves the frames from an index up as lost, where the stack was last seen. */
    void (*lose)(void *context, struct stack *stack, size_t index);
    void *context;
};

#endif
