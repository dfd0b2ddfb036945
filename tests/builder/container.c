#include "container.h"

#include "arguments.h"
#include "constants.h"
#include "events.h"
#include "feature_sections.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAGIC 0x32454c4946524550 /* "PERFILE2" when written little-endian. */

enum { FILE_HEADER_SIZE = 104, PIPE_HEADER_SIZE = 16 };

static void fail_to_write(struct fx_builder *builder)
{
    fx_fail(builder, "cannot write %s: %s", builder->output_path, strerror(errno));
}

static void write_to_file(void *context, const uint8_t *data, size_t size)
{
    struct fx_builder *builder = context;
    if (!builder->failed && fwrite(data, 1, size, builder->container->file) != size)
        fail_to_write(builder);
}

void fx_container_open(struct fx_builder *builder)
{
    struct fx_container *container = fx_resize(NULL, 0, 1, sizeof *container);
    builder->container = container;
    container->has_index = true;
    container->out = (struct fx_sink){.drain = write_to_file, .context = builder};
    container->file = fopen(builder->output_path, "wb");
    if (!container->file)
        fail_to_write(builder);
}

struct fx_sink fx_new_sink(const struct fx_builder *builder)
{
    return (struct fx_sink){.big_endian = builder->container->out.big_endian};
}

void fx_put_record(struct fx_builder *builder, struct fx_sink *out, uint32_t type, uint64_t misc,
                   struct fx_sink *body)
{
    uint64_t size = FX_RECORD_HEADER_SIZE + body->size;
    if (type >= FX_RECORD_SIMPLEPERF_FIRST)
        misc = size >> 16;
    else if (size > UINT16_MAX)
        fx_fail(builder, "the record is longer than its size field can say");
    fx_put32(out, type);
    fx_put16(out, misc);
    fx_put16(out, size);
    fx_put(out, body->data, body->size);
    fx_sink_free(body);
}

static void start(struct fx_builder *builder)
{
    struct fx_container *container = builder->container;
    struct fx_sink *out = &container->out;
    container->started = true;
    if (container->is_bare)
        return;
    fx_events_ensure_one(builder);
    if (container->is_pipe) {
        fx_put64(out, MAGIC);
        fx_put64(out, PIPE_HEADER_SIZE);
        fx_put_attr_records(builder, out);
        fx_put_feature_records(builder, out);
    } else {
        fx_put_fill(out, 0, FILE_HEADER_SIZE);
        container->attrs_offset = fx_put_attr_section(builder, out);
    }
    container->data_offset = out->total;
    fx_put(out, container->clock_records.data, container->clock_records.size);
    fx_put(out, container->header_records.data, container->header_records.size);
}

struct fx_sink *fx_out(struct fx_builder *builder)
{
    if (builder->sink)
        return builder->sink;
    if (!builder->container->started)
        start(builder);
    return &builder->container->out;
}

struct fx_sink *fx_out_or_waiting(struct fx_builder *builder, struct fx_sink *waiting)
{
    if (builder->sink || builder->container->started)
        return fx_out(builder);
    waiting->big_endian = builder->container->out.big_endian;
    return waiting;
}

static void overwrite(struct fx_builder *builder, uint64_t offset, const struct fx_sink *bytes)
{
    if (!builder->failed && fseeko(builder->container->file, (off_t)offset, SEEK_SET) != 0)
        fail_to_write(builder);
    write_to_file(builder, bytes->data, bytes->size);
}

static void write_features_and_header(struct fx_builder *builder)
{
    struct fx_container *container = builder->container;
    uint64_t data_size = container->out.total - container->data_offset;
    if (!container->is_killed)
        fx_put_feature_sections(builder, &container->out);
    fx_sink_flush(&container->out);

    uint64_t attrs_size = container->data_offset - container->attrs_offset;
    struct fx_sink header = fx_new_sink(builder);
    fx_put64(&header, MAGIC);
    fx_put64(&header, FILE_HEADER_SIZE);
    fx_put64(&header, attrs_size / builder->events->count);
    fx_put64(&header, container->attrs_offset);
    fx_put64(&header, attrs_size);
    fx_put64(&header, container->data_offset);
    fx_put64(&header, container->is_killed ? 0 : data_size);
    fx_put_fill(&header, 0, 16); /* The event types section, long unused. */
    /* perf sets these bits when it starts, so a killed recording has them too. */
    fx_put_feature_bits(builder, &header);
    overwrite(builder, 0, &header);
    fx_sink_free(&header);
}

/* A negative position counts from the end. */
static uint64_t resolve_position(struct fx_builder *builder, int64_t position)
{
    uint64_t size = builder->container->out.total;
    uint64_t offset = (uint64_t)position + (position < 0 ? size : 0);
    if (offset > size)
        fx_fail(builder, "patch or truncate: %lld is outside the file", (long long)position);
    return offset;
}

static void damage(struct fx_builder *builder)
{
    struct fx_container *container = builder->container;
    for (size_t i = 0; i < container->patch_count; i++)
        overwrite(builder, resolve_position(builder, container->patches[i].offset),
                  &container->patches[i].bytes);
    if (!container->is_truncated)
        return;
    off_t size = (off_t)resolve_position(builder, container->truncated_size);
    if (fflush(container->file) != 0 || ftruncate(fileno(container->file), size) != 0)
        fail_to_write(builder);
}

void fx_container_close(struct fx_builder *builder)
{
    struct fx_container *container = builder->container;
    if (!builder->failed) {
        fx_sink_flush(fx_out(builder));
        if (!container->is_bare && !container->is_pipe)
            write_features_and_header(builder);
        damage(builder);
    }
    if (container->file && fclose(container->file) != 0)
        fail_to_write(builder);
    for (size_t i = 0; i < container->patch_count; i++)
        fx_sink_free(&container->patches[i].bytes);
    free(container->patches);
    fx_sink_free(&container->clock_records);
    fx_sink_free(&container->header_records);
    fx_sink_free(&container->out);
    free(container);
}

static void choose_container(struct fx_builder *builder)
{
    struct fx_container *container = builder->container;
    if (container->started || builder->events->count > 0)
        fx_fail(builder, "must come first");
    container->is_pipe = fx_flag(builder, "pipe", false);
    container->is_bare = fx_flag(builder, "bare", false);
    container->is_simpleperf = fx_flag(builder, "simpleperf", false);
    container->is_killed = fx_flag(builder, "killed", false);
    container->has_index = fx_flag(builder, "index", true) && !container->is_pipe;
    container->out.big_endian = fx_flag(builder, "big_endian", false);
}

static void add_patch(struct fx_builder *builder)
{
    struct fx_patch patch = {(int64_t)fx_required_number(builder), fx_new_sink(builder)};
    for (const struct fx_argument *word; (word = fx_next_word(builder));)
        fx_put_hex(builder, &patch.bytes, word->text);
    fx_run_block_into(builder, &patch.bytes);
    if (patch.bytes.size == 0)
        fx_fail(builder, "there are no bytes to write");
    struct fx_container *container = builder->container;
    container->patches = fx_grow_by_one(container->patches, container->patch_count, sizeof patch);
    container->patches[container->patch_count++] = patch;
}

static void truncate_at_close(struct fx_builder *builder)
{
    builder->container->is_truncated = true;
    builder->container->truncated_size = (int64_t)fx_required_number(builder);
}

const struct fx_command fx_container_commands[] = {
    {"file", choose_container, NULL},
    {"patch", add_patch, NULL},
    {"truncate", truncate_at_close, NULL},
    {NULL, NULL, NULL},
};
