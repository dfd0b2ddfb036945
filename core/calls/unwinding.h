/* Flow that goes back down a stack by no return, as after a longjmp or a C++ exception; and flow that nothing
 * explains. The trace has no stack pointer, so the frame must be told from the address alone. */
#ifndef CALLS_UNWINDING_H
#define CALLS_UNWINDING_H

#include "core/calls/rules.h"

enum frame_search { FRAME_NOT_FOUND, FRAME_FOUND, FRAME_AMBIGUOUS };

/* Finds the frame whose call of setjmp returned to an address. */
enum frame_search find_jump_target(const struct stack *stack, uint64_t address, size_t *frame);

/* Call it when a stack's only frame is its thread's first. */
void note_thread_start(struct stack *stack, bool starts_process);

/* Whether a longjmp can only go to a frame that the stack has. If the thread's past was not seen, an outer
 * frame may have called setjmp from the same place. So may a coroutine, which any thread can have made. */
bool longjmp_is_traceable(const struct stack *stack);

/* Leaves the frames above one, but not the calls that are inlined into it. */
void unwind_to(struct stack *stack, size_t frame);

/* Leaves the frames above the one that a crossing goes back to, or loses track if that cannot be told. */
void unwind(const struct rules *rules, struct stack *stack, const struct crossing *crossing);

/* The same for a CROSS_LONG_JUMP or a CROSS_STACK_SWAP, which may also lead onto another stack. */
void change_stack_pointer(const struct rules *rules, struct stack *stack, const struct crossing *crossing);

/* Flow is at a location, and nothing says how it got there. What the kernel does leaves user frames be. */
void lose_track(const struct rules *rules, struct stack *stack, const struct location *at);

/* The same where flow has gone, or may have gone, to a coroutine's stack. */
void leave_stack(const struct rules *rules, struct stack *stack, const struct location *at);

#endif
