#include "trace.h"

#include "arguments.h"
#include "compress.h"
#include "constants.h"
#include "container.h"
#include "expression.h"
#include "feature_sections.h"
#include "records.h"

#include <stdlib.h>

enum { AUXTRACE_RECORD_SIZE = 48, STREAM_LIMIT = 1 << 24 };

struct buffer_options {
    uint64_t idx, reference, flags, aux_size;
    bool with_aux, with_padding, is_compressed;
};

void fx_streams_open(struct fx_builder *builder)
{
    builder->streams = fx_resize(NULL, 0, 1, sizeof *builder->streams);
}

void fx_streams_close(struct fx_builder *builder)
{
    free(builder->streams->list);
    free(builder->streams);
}

void fx_store_unframed(void *context, const uint8_t *data, size_t size)
{
    fx_put(context, data, size);
}

static void spill(void *context, const uint8_t *data, size_t size)
{
    struct fx_trace *trace = context;
    if (!trace->spill)
        trace->spill = tmpfile();
    if (!trace->spill || fwrite(data, 1, size, trace->spill) != size)
        fx_fail(trace->builder, "cannot write a temporary file");
}

void fx_trace_open(struct fx_builder *builder, struct fx_trace *trace, const struct fx_identity *identity)
{
    *trace = (struct fx_trace){
        .builder = builder,
        .identity = *identity,
        .is_framed = fx_flag(builder, "framed", builder->streams->is_framed),
        .packets = {.drain = fx_store_unframed, .context = &trace->stored},
        .framer = {.out = &trace->stored, .must_announce = true},
        .stored = {.drain = spill, .context = trace},
    };
    if (trace->is_framed) {
        uint64_t cpu = identity->cpu == FX_ANY_CPU ? 0 : identity->cpu;
        trace->framer.id = (uint8_t)fx_number(builder, "id", fx_legacy_trace_id(cpu));
        trace->packets = (struct fx_sink){.drain = fx_framer_drain, .context = &trace->framer};
    }
    if (builder->streams->is_per_thread)
        trace->identity.cpu = FX_ANY_CPU;
}

static void copy_stored(struct fx_trace *trace, struct fx_sink *out, uint64_t start, uint64_t size)
{
    if (trace->spill) {
        if (fx_put_file(out, trace->spill, size) != size)
            fx_fail(trace->builder, "cannot read a temporary file");
    } else if (size > 0) {
        fx_put(out, trace->stored.data + start, size);
    }
}

static uint64_t default_idx(const struct fx_streams *streams, const struct fx_identity *identity)
{
    if (identity->cpu != FX_ANY_CPU)
        return identity->cpu;
    size_t idx = 0;
    while (idx < streams->count && streams->list[idx].tid != identity->tid)
        idx++;
    return idx;
}

static struct buffer_options read_buffer_options(struct fx_trace *trace)
{
    struct fx_builder *builder = trace->builder;
    struct buffer_options options;
    options.idx = fx_has(builder, "idx") ? fx_number(builder, "idx", 0)
                                         : default_idx(builder->streams, &trace->identity);
    if (options.idx >= STREAM_LIMIT) {
        fx_fail(builder, "give an idx below %d", STREAM_LIMIT);
        options.idx = 0;
    }
    /* perf ignores the TSC packets of a buffer whose reference is 0. */
    options.reference =
        fx_number(builder, "reference", builder->container->is_simpleperf ? 0 : trace->identity.time);
    options.flags = fx_number(builder, "flags", 0);
    if (builder->streams->is_coresight && !trace->is_framed)
        options.flags |= FX_UNFRAMED;
    options.aux_size = fx_positive(builder, "aux_every", UINT64_MAX);
    options.with_aux = fx_flag(builder, "aux", true);
    options.is_compressed = fx_flag(builder, "compressed", false);
    options.with_padding = fx_flag(builder, "pad", !options.is_compressed);
    return options;
}

static struct fx_stream *find_stream(struct fx_streams *streams, uint64_t idx)
{
    for (; streams->count <= idx; streams->count++)
        streams->list = fx_grow_by_one(streams->list, streams->count, sizeof *streams->list);
    return &streams->list[idx];
}

/* Trace is lost after the last record only, so the earlier ones are not marked truncated. */
static void write_aux_records(struct fx_trace *trace, const struct buffer_options *options, uint64_t offset,
                              uint64_t size, bool is_last_buffer)
{
    uint64_t end = offset + size;
    do {
        uint64_t part = fx_min(options->aux_size, end - offset);
        uint64_t flags = options->flags;
        if (!is_last_buffer || offset + part < end)
            flags &= ~(uint64_t)FX_TRUNCATED;
        fx_write_aux(trace->builder, &trace->identity, offset + (flags & FX_OVERWRITE ? part : 0), part,
                     flags);
        offset += part;
    } while (offset < end);
}

/* simpleperf's index has no leading count. */
static void add_to_index(struct fx_builder *builder, uint64_t file_offset)
{
    struct fx_sink *index = fx_feature_entries(builder, FX_FEATURE_AUXTRACE);
    bool has_count = !builder->container->is_simpleperf;
    if (has_count && index->size == 0)
        fx_put64(index, 0);
    fx_put64(index, file_offset);
    fx_put64(index, AUXTRACE_RECORD_SIZE);
    if (has_count) {
        struct fx_sink count = *index;
        count.size = 0;
        fx_put64(&count, index->size / (2 * sizeof(uint64_t)));
    }
}

static void write_auxtrace(struct fx_trace *trace, const struct buffer_options *options,
                           uint64_t stream_offset, uint64_t start, uint64_t size)
{
    struct fx_builder *builder = trace->builder;
    struct fx_sink *out = fx_out(builder);
    struct fx_sink compressed = {0};
    if (options->is_compressed) {
        copy_stored(trace, &compressed, start, size);
        fx_compress_in_place(builder, &compressed);
        size = compressed.size;
    }
    if (builder->container->has_index && !builder->sink)
        add_to_index(builder, out->total);

    uint64_t padded_size = options->with_padding ? fx_round_up(size, 8) : size;
    struct fx_sink body = fx_new_sink(builder);
    fx_put64(&body, padded_size);
    fx_put64(&body, stream_offset);
    fx_put64(&body, options->reference);
    fx_put32(&body, options->idx);
    fx_put32(&body, builder->container->is_simpleperf ? 0 : trace->identity.tid);
    fx_put32(&body, trace->identity.cpu);
    fx_put32(&body, 0);
    fx_put_record(builder, out, FX_RECORD_AUXTRACE, 0, &body);
    if (options->is_compressed)
        fx_put(out, compressed.data, compressed.size);
    else
        copy_stored(trace, out, start, size);
    fx_put_fill(out, 0, padded_size - size);
    fx_sink_free(&compressed);
}

void fx_write_buffer(struct fx_builder *builder, const struct fx_identity *identity, uint64_t idx,
                     uint64_t aux_offset, struct fx_sink *bytes, bool is_compressed)
{
    struct buffer_options options = {.idx = idx,
                                     .reference = builder->container->is_simpleperf ? 0 : identity->time,
                                     .with_padding = !is_compressed,
                                     .is_compressed = is_compressed};
    /* simpleperf pads a buffer before it compresses it. */
    if (is_compressed)
        fx_put_fill(bytes, 0, fx_round_up(bytes->size, 8) - bytes->size);
    struct fx_trace trace = {.builder = builder, .identity = *identity, .stored = *bytes};
    write_auxtrace(&trace, &options, aux_offset, 0, bytes->size);
    fx_sink_free(bytes);
}

static void write_buffers(struct fx_trace *trace)
{
    struct fx_builder *builder = trace->builder;
    struct buffer_options options = read_buffer_options(trace);
    struct fx_stream *stream = find_stream(builder->streams, options.idx);
    uint64_t base = fx_number(builder, "offset", stream->next_offset);
    uint64_t total = trace->stored.total;
    stream->tid = trace->identity.tid;
    stream->next_offset = base + total;

    uint64_t largest = fx_positive(builder, "every", UINT64_MAX);
    const char *cuts = fx_text(builder, "cut", "");
    uint64_t start = 0;
    uint64_t cut = 0;
    do {
        if (cut <= start)
            cut = *cuts ? fx_evaluate_next(builder, &cuts) : total;
        if (cut < start || cut > total)
            fx_fail(builder, "cuts must rise, and lie within the trace");
        if (builder->failed)
            return;
        uint64_t size = fx_min(cut - start, largest);
        if (options.with_aux)
            write_aux_records(trace, &options, base + start, size, start + size == total);
        write_auxtrace(trace, &options, base + start, start, size);
        start += size;
    } while (start < total);
}

void fx_trace_close(struct fx_trace *trace)
{
    fx_sink_flush(&trace->packets);
    fx_framer_finish_frame(&trace->framer);
    if (trace->spill) {
        fx_sink_flush(&trace->stored);
        rewind(trace->spill);
    }
    if (trace->builder->container->is_bare)
        copy_stored(trace, fx_out(trace->builder), 0, trace->stored.total);
    else if (!trace->builder->failed)
        write_buffers(trace);
    if (trace->spill)
        fclose(trace->spill);
    fx_sink_free(&trace->packets);
    fx_sink_free(&trace->stored);
}

struct fx_trace *fx_framed_trace(struct fx_builder *builder)
{
    struct fx_trace *trace = builder->trace;
    if (!trace || !trace->is_framed) {
        fx_fail(builder, "belongs in a framed trace");
        return NULL;
    }
    fx_sink_flush(&trace->packets);
    return trace;
}

static void write_trace(struct fx_builder *builder)
{
    struct fx_identity identity = fx_read_identity(builder);
    struct fx_trace *outer = builder->trace;
    struct fx_trace trace;
    fx_trace_open(builder, &trace, &identity);
    builder->trace = &trace;
    fx_run_block_into(builder, &trace.packets);
    builder->trace = outer;
    fx_trace_close(&trace);
}

static void write_verbatim(struct fx_builder *builder)
{
    struct fx_trace *trace = fx_framed_trace(builder);
    if (!trace)
        return;
    fx_framer_finish_frame(&trace->framer);
    fx_run_block_into(builder, &trace->stored);
}

const struct fx_command fx_trace_commands[] = {
    {"trace", write_trace, NULL},
    {"verbatim", write_verbatim, NULL},
    {NULL, NULL, NULL},
};
