#include "fixture_builder.h"

#include "compress.h"
#include "container.h"
#include "events.h"
#include "expression.h"
#include "feature_sections.h"
#include "program.h"
#include "trace.h"

static void build(struct fx_builder *builder, struct fx_block *statements)
{
    fx_variables_open(builder);
    fx_container_open(builder);
    fx_events_open(builder);
    fx_features_open(builder);
    fx_streams_open(builder);
    fx_programs_open(builder);

    fx_run(builder, statements);

    fx_container_close(builder);
    fx_compressor_close(builder);
    fx_programs_close(builder);
    fx_streams_close(builder);
    fx_features_close(builder);
    fx_events_close(builder);
    fx_variables_close(builder);
}

bool fixture_build(const char *description, const char *directory, const char *output,
                   struct fixture_error *error)
{
    struct fx_builder builder = {.directory = directory, .output_path = output, .error = error};
    struct fx_block statements = {0};
    error->message[0] = '\0';
    builder.failed = !fx_parse(description, &statements, error);
    if (!builder.failed)
        build(&builder, &statements);
    fx_block_free(&statements);
    return !builder.failed;
}
