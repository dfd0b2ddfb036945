/* Numbers in a description: C's integer operators, variables, named bits and seeded chance. */
#ifndef FIXTURE_EXPRESSION_H
#define FIXTURE_EXPRESSION_H

#include "builder.h"

/* Variables that exist from the start, and that records take their defaults from. */
enum { FX_VARIABLE_PID, FX_VARIABLE_CPU, FX_VARIABLE_TIME };

void fx_variables_open(struct fx_builder *builder);
void fx_variables_close(struct fx_builder *builder);
/* The variable's index in `builder->variables`; made if new. */
size_t fx_variable(struct fx_builder *builder, const char *name);
void fx_variable_set(struct fx_builder *builder, const char *name, uint64_t value);

uint64_t fx_random(struct fx_builder *builder);
/* True once in `one_in` times, on average; never if that is 0. */
bool fx_chance(struct fx_builder *builder, uint64_t one_in);

uint64_t fx_evaluate(struct fx_builder *builder, struct fx_argument *argument);
/* Evaluates the next of a comma-separated list and moves `*list` past it. */
uint64_t fx_evaluate_next(struct fx_builder *builder, const char **list);

#endif
