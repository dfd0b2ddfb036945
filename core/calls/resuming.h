/* Flow that starts, or comes back: from the kernel, a signal's handler, or code that is not traced or not
 * found. Where it left, the stack has an interruption or is marked absent, and where it comes back is held
 * against that. */
#ifndef CALLS_RESUMING_H
#define CALLS_RESUMING_H

#include "core/calls/rules.h"

/* For a CROSS_START or a CROSS_EXCEPTION_RETURN. The stack may be empty. */
void resume(const struct rules *rules, struct stack *stack, const struct crossing *crossing);

#endif
