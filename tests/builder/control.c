/* Statements that steer the run and write nothing themselves. */
#include "arguments.h"
#include "container.h"
#include "expression.h"

static void run_repeat(struct fx_builder *builder)
{
    uint64_t count = fx_required_number(builder);
    size_t counter = fx_variable(builder, fx_text(builder, "as", "i"));
    uint64_t outer_value = builder->variables[counter].value;
    builder->statement->block_used = true;
    for (uint64_t i = 0; i < count && !builder->failed; i++) {
        builder->variables[counter].value = i;
        fx_run_block(builder);
    }
    builder->variables[counter].value = outer_value;
}

static void run_if(struct fx_builder *builder)
{
    builder->statement->block_used = true;
    if (fx_required_number(builder))
        fx_run_block(builder);
}

static void run_let(struct fx_builder *builder)
{
    for (size_t i = 0; i < builder->statement->argument_count; i++) {
        struct fx_argument *argument = &builder->statement->arguments[i];
        if (argument->key)
            fx_variable_set(builder, argument->key, fx_evaluate(builder, argument));
    }
}

static void run_seed(struct fx_builder *builder)
{
    builder->random_state = fx_required_number(builder);
}

static void run_mark(struct fx_builder *builder)
{
    fx_variable_set(builder, fx_required_text(builder), fx_out(builder)->total);
}

const struct fx_command fx_control_commands[] = {
    {"repeat", run_repeat, NULL}, {"if", run_if, NULL},     {"let", run_let, NULL},
    {"seed", run_seed, NULL},     {"mark", run_mark, NULL}, {NULL, NULL, NULL},
};
