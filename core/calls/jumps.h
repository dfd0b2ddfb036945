/* Jumps from one function to another, and returns that do not go where the top frame's call was made. */
#ifndef CALLS_JUMPS_H
#define CALLS_JUMPS_H

#include "core/calls/rules.h"

/* For each, the top frame is the one that flow leaves, and the crossing's target is known. */
void jump_directly(struct stack *stack, const struct crossing *crossing);
void jump_indirectly(const struct rules *rules, struct stack *stack, const struct crossing *crossing);
void return_elsewhere(const struct rules *rules, struct stack *stack, const struct crossing *crossing);

#endif
