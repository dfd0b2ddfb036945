/*
 * The interpreter. Each statement names a command, which reads its arguments and writes bytes to
 * the current sink. A command with a block runs it into a sink of its own and wraps the result, so
 * the same `hex` or `u64` serves a record, a feature and a trace.
 *
 * The first failure sticks and stops the run, so commands need not check after every call.
 */
#ifndef FIXTURE_BUILDER_INTERNAL_H
#define FIXTURE_BUILDER_INTERNAL_H

#include "parser.h"
#include "sink.h"

#include <stdio.h>

struct fx_variable {
    char *name;
    uint64_t value;
};

struct fx_builder {
    const char *directory;
    const char *output_path;
    struct fixture_error *error;
    bool failed;

    struct fx_statement *statement;
    struct fx_sink *sink; /* NULL outside all blocks: bytes go to the data section. */
    struct fx_variable *variables;
    size_t variable_count;
    uint64_t random_state;

    struct fx_container *container;
    struct fx_events *events;
    struct fx_features *features;
    struct fx_compressor *compressor;
    struct fx_streams *streams;
    struct fx_programs *programs;
    struct fx_trace *trace; /* The enclosing `trace` block, if any. */
};

struct fx_command {
    const char *name;
    void (*run)(struct fx_builder *builder);
    const void *detail; /* Lets one function serve many commands. */
};

/* Each list ends with a NULL name. */
extern const struct fx_command fx_control_commands[], fx_data_commands[], fx_container_commands[],
    fx_event_commands[], fx_sample_commands[], fx_record_commands[], fx_feature_commands[],
    fx_compress_commands[], fx_simpleperf_commands[], fx_aux_info_commands[], fx_trace_commands[],
    fx_spe_commands[], fx_etm_commands[], fx_pt_commands[], fx_program_commands[];

__attribute__((format(printf, 2, 3))) void fx_fail(struct fx_builder *builder, const char *format, ...);

void fx_run(struct fx_builder *builder, struct fx_block *block);
/* Runs the current statement's block, if it has one. */
void fx_run_block(struct fx_builder *builder);
void fx_run_block_into(struct fx_builder *builder, struct fx_sink *sink);

/* Opens a file that the description names, or fails the build and returns NULL. */
FILE *fx_open_input(struct fx_builder *builder, const char *name);

static inline const void *fx_detail(const struct fx_builder *builder)
{
    return builder->statement->command->detail;
}

#endif
