#include "feature_sections.h"

#include "arguments.h"
#include "constants.h"
#include "container.h"
#include "records.h"

#include <stdlib.h>
#include <string.h>

enum { STRING_ALIGNMENT = 64, SECTION_ENTRY_SIZE = 16, HOST_PID = -1 };

struct fx_features {
    bool is_set[FX_FEATURE_LIMIT];
    struct fx_sink bodies[FX_FEATURE_LIMIT];
    bool streaming; /* A pipe's leading features are out; later ones go where they stand. */
};

void fx_features_open(struct fx_builder *builder)
{
    builder->features = fx_resize(NULL, 0, 1, sizeof *builder->features);
}

void fx_features_close(struct fx_builder *builder)
{
    for (size_t i = 0; i < FX_FEATURE_LIMIT; i++)
        fx_sink_free(&builder->features->bodies[i]);
    free(builder->features);
}

void fx_put_feature_string(struct fx_sink *sink, const char *text)
{
    fx_put32(sink, fx_round_up(strlen(text) + 1, STRING_ALIGNMENT));
    fx_put_string(sink, text, STRING_ALIGNMENT);
}

static void put_feature_record(struct fx_builder *builder, struct fx_sink *out, size_t feature)
{
    const struct fx_sink *contents = &builder->features->bodies[feature];
    struct fx_sink body = fx_new_sink(builder);
    fx_put64(&body, feature);
    fx_put(&body, contents->data, contents->size);
    fx_put_record(builder, out, FX_RECORD_FEATURE, 0, &body);
}

bool fx_feature_is_set(const struct fx_builder *builder, size_t feature)
{
    return builder->features->is_set[feature];
}

struct fx_sink *fx_feature_entries(struct fx_builder *builder, size_t feature)
{
    struct fx_features *features = builder->features;
    if (!features->is_set[feature])
        features->bodies[feature] = fx_new_sink(builder);
    features->is_set[feature] = true;
    return &features->bodies[feature];
}

void fx_feature_set(struct fx_builder *builder, size_t feature, struct fx_sink *body)
{
    struct fx_sink *contents = fx_feature_entries(builder, feature);
    fx_sink_free(contents);
    *contents = *body;
    if (builder->features->streaming)
        put_feature_record(builder, &builder->container->out, feature);
}

static void set_string(struct fx_builder *builder, size_t feature, const char *text)
{
    struct fx_sink body = fx_new_sink(builder);
    fx_put_feature_string(&body, text);
    fx_feature_set(builder, feature, &body);
}

static void set_cpu_count(struct fx_builder *builder, uint64_t cpus)
{
    struct fx_sink body = fx_new_sink(builder);
    fx_put32(&body, cpus); /* Available. */
    fx_put32(&body, cpus); /* Online. */
    fx_feature_set(builder, FX_FEATURE_NRCPUS, &body);
}

void fx_features_default_machine(struct fx_builder *builder, const char *arch, const char *cpuid,
                                 uint64_t cpus)
{
    if (!fx_feature_is_set(builder, FX_FEATURE_ARCH))
        set_string(builder, FX_FEATURE_ARCH, arch);
    if (!fx_feature_is_set(builder, FX_FEATURE_CPUID))
        set_string(builder, FX_FEATURE_CPUID, cpuid);
    if (!fx_feature_is_set(builder, FX_FEATURE_NRCPUS))
        set_cpu_count(builder, cpus);
}

void fx_put_build_id(struct fx_builder *builder, struct fx_sink *sink, const struct fx_sink *build_id)
{
    if (build_id->size > FX_BUILD_ID_SIZE) {
        fx_fail(builder, "a build-id has at most %d bytes", FX_BUILD_ID_SIZE);
        return;
    }
    fx_put(sink, build_id->data, build_id->size);
    fx_put_fill(sink, 0, FX_BUILD_ID_SIZE - build_id->size);
}

void fx_features_add_build_id(struct fx_builder *builder, const char *path, const struct fx_sink *build_id,
                              uint64_t misc)
{
    struct fx_sink body = fx_new_sink(builder);
    fx_put32(&body, (uint64_t)HOST_PID);
    fx_put_build_id(builder, &body, build_id);
    fx_put8(&body, misc & FX_MISC_BUILD_ID_SIZE ? build_id->size : 0);
    fx_put_fill(&body, 0, 3);
    fx_put_string(&body, path, STRING_ALIGNMENT);
    if (builder->container->is_pipe) {
        fx_put_fill(&body, 0, 4); /* Keeps the records after it aligned. */
        fx_put_record(builder, fx_out(builder), FX_RECORD_BUILD_ID, misc, &body);
    } else {
        fx_put_record(builder, fx_feature_entries(builder, FX_FEATURE_BUILD_ID), 0, misc, &body);
    }
}

void fx_put_feature_records(struct fx_builder *builder, struct fx_sink *out)
{
    for (size_t i = 0; i < FX_FEATURE_LIMIT; i++)
        if (fx_feature_is_set(builder, i))
            put_feature_record(builder, out, i);
    builder->features->streaming = true;
}

void fx_put_feature_sections(struct fx_builder *builder, struct fx_sink *out)
{
    const struct fx_features *features = builder->features;
    uint64_t offset = out->total;
    for (size_t i = 0; i < FX_FEATURE_LIMIT; i++)
        offset += features->is_set[i] ? SECTION_ENTRY_SIZE : 0;
    for (size_t i = 0; i < FX_FEATURE_LIMIT; i++) {
        if (!features->is_set[i])
            continue;
        fx_put64(out, offset);
        fx_put64(out, features->bodies[i].size);
        offset += features->bodies[i].size;
    }
    for (size_t i = 0; i < FX_FEATURE_LIMIT; i++)
        if (features->is_set[i])
            fx_put(out, features->bodies[i].data, features->bodies[i].size);
}

void fx_put_feature_bits(const struct fx_builder *builder, struct fx_sink *header)
{
    for (size_t first = 0; first < FX_FEATURE_LIMIT; first += 64) {
        uint64_t word = 0;
        for (size_t bit = 0; bit < 64; bit++)
            word |= (uint64_t)fx_feature_is_set(builder, first + bit) << bit;
        fx_put64(header, word);
    }
}

static void write_any_feature(struct fx_builder *builder)
{
    bool absent = fx_flag(builder, "absent", false);
    uint64_t feature = fx_required_number(builder);
    if (feature >= FX_FEATURE_LIMIT) {
        fx_fail(builder, "features are numbered below %d", FX_FEATURE_LIMIT);
    } else if (absent) {
        fx_sink_free(&builder->features->bodies[feature]);
        builder->features->is_set[feature] = false;
    } else {
        struct fx_sink body = fx_new_sink(builder);
        fx_run_block_into(builder, &body);
        fx_feature_set(builder, feature, &body);
    }
}

static void write_string_feature(struct fx_builder *builder)
{
    const size_t *feature = fx_detail(builder);
    set_string(builder, *feature, fx_required_text(builder));
}

static void write_cpu_count(struct fx_builder *builder)
{
    set_cpu_count(builder, fx_required_number(builder));
}

static void write_command_line(struct fx_builder *builder)
{
    struct fx_sink body = fx_new_sink(builder);
    fx_put32(&body, builder->statement->argument_count);
    for (const struct fx_argument *word; (word = fx_next_word(builder));)
        fx_put_feature_string(&body, word->text);
    fx_feature_set(builder, FX_FEATURE_CMDLINE, &body);
}

static void write_build_id(struct fx_builder *builder)
{
    uint64_t misc = fx_read_cpu_mode(builder);
    if (fx_flag(builder, "sized", !builder->container->is_simpleperf))
        misc |= FX_MISC_BUILD_ID_SIZE;
    const char *path = fx_required_text(builder);
    struct fx_sink build_id = {0};
    fx_put_hex(builder, &build_id, fx_required_text(builder));
    fx_features_add_build_id(builder, path, &build_id, misc);
    fx_sink_free(&build_id);
}

const struct fx_command fx_feature_commands[] = {
    {"feature", write_any_feature, NULL},
    {"hostname", write_string_feature, &(const size_t){FX_FEATURE_HOSTNAME}},
    {"osrelease", write_string_feature, &(const size_t){FX_FEATURE_OSRELEASE}},
    {"version", write_string_feature, &(const size_t){FX_FEATURE_VERSION}},
    {"arch", write_string_feature, &(const size_t){FX_FEATURE_ARCH}},
    {"cpudesc", write_string_feature, &(const size_t){FX_FEATURE_CPUDESC}},
    {"cpuid", write_string_feature, &(const size_t){FX_FEATURE_CPUID}},
    {"nrcpus", write_cpu_count, NULL},
    {"cmdline", write_command_line, NULL},
    {"build_id", write_build_id, NULL},
    {NULL, NULL, NULL},
};
