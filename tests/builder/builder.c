#include "builder.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>

void fx_fail(struct fx_builder *builder, const char *format, ...)
{
    if (builder->failed)
        return;
    builder->failed = true;
    char *message = builder->error->message;
    int length = 0;
    if (builder->statement)
        length = snprintf(message, sizeof builder->error->message,
                          "line %u: %.40s: ", builder->statement->line, builder->statement->name);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + length, sizeof builder->error->message - (size_t)length, format, arguments);
    va_end(arguments);
}

static const struct fx_command *find_command(const char *name)
{
    static const struct fx_command *const lists[] = {
        fx_control_commands,    fx_data_commands,     fx_container_commands, fx_event_commands,
        fx_sample_commands,     fx_record_commands,   fx_feature_commands,   fx_compress_commands,
        fx_simpleperf_commands, fx_aux_info_commands, fx_trace_commands,     fx_spe_commands,
        fx_etm_commands,        fx_pt_commands,       fx_program_commands,
    };
    for (size_t i = 0; i < FX_COUNT(lists); i++)
        for (const struct fx_command *command = lists[i]; command->name; command++)
            if (strcmp(command->name, name) == 0)
                return command;
    return NULL;
}

/* A mistyped key must not give a fixture that quietly tests something else. */
static void refuse_leftovers(struct fx_builder *builder, struct fx_statement *statement)
{
    for (size_t i = 0; i < statement->argument_count; i++) {
        struct fx_argument *argument = &statement->arguments[i];
        if (!argument->used)
            fx_fail(builder, "'%s' has no meaning here", argument->key ? argument->key : argument->text);
        argument->used = false;
    }
    if (statement->has_block && !statement->block_used)
        fx_fail(builder, "a block has no meaning here");
}

void fx_run(struct fx_builder *builder, struct fx_block *block)
{
    struct fx_statement *outer = builder->statement;
    for (size_t i = 0; i < block->count && !builder->failed; i++) {
        struct fx_statement *statement = &block->statements[i];
        builder->statement = statement;
        if (!statement->command)
            statement->command = find_command(statement->name);
        if (statement->command)
            statement->command->run(builder);
        else
            fx_fail(builder, "no such statement");
        refuse_leftovers(builder, statement);
    }
    builder->statement = outer;
}

void fx_run_block(struct fx_builder *builder)
{
    builder->statement->block_used = true;
    fx_run(builder, &builder->statement->block);
}

void fx_run_block_into(struct fx_builder *builder, struct fx_sink *sink)
{
    struct fx_sink *outer = builder->sink;
    builder->sink = sink;
    fx_run_block(builder);
    builder->sink = outer;
}

FILE *fx_open_input(struct fx_builder *builder, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", name[0] == '/' ? "" : builder->directory, name);
    FILE *file = fopen(path, "rb");
    if (!file)
        fx_fail(builder, "cannot read %s: %s", path, strerror(errno));
    return file;
}
