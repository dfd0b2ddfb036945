/* Flow that starts, or comes back: from the kernel, a signal's handler, or code that is not traced or not
 * found. Where it left, the stack has an interruption or is marked absent, and where it comes back is held
 * against that. */
#ifndef CALLS_RESUMING_H
#define CALLS_RESUMING_H

#include "core/calls/rules.h"

/* For a CROSS_START or a CROSS_EXCEPTION_RETURN. The stack may be empty. */
void resume(const struct rules *rules, struct stack *stack, const struct crossing *crossing);

/* Reports the stack's `absent_exception`, now that flow goes on. `at` has no scope if its code is missing. */
void end_absent_exception(const struct rules *rules, struct stack *stack, const struct location *at);

/* Arm's 32-bit code can leave an exception by what the trace takes for a jump. False, with the stack as it
 * was, unless that leads to where the last one struck. */
bool resume_by_jump(const struct rules *rules, struct stack *stack, const struct location *at);

#endif
