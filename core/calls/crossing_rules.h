/* The way in to the rules. Plain calls and returns are dealt with here; the rest goes to jumps.h, unwinding.h
 * and resuming.h. */
#ifndef CALLS_CROSSING_RULES_H
#define CALLS_CROSSING_RULES_H

#include "core/calls/rules.h"

void rules_cross(const struct rules *rules, struct stack *stack, const struct crossing *crossing);

/* Call it before counting instructions at `crossing->to`, if the stack's scope is another. Flow `is_unbroken`
 * if it has not come from another source since the last instruction. */
void rules_settle(const struct rules *rules, struct stack *stack, const struct crossing *crossing,
                  bool is_unbroken);

/* Traced flow goes on at an address whose code cannot be read. */
void rules_miss_code(const struct rules *rules, struct stack *stack, uint64_t address);

#endif
