#include "compress.h"

#include "arguments.h"
#include "constants.h"
#include "container.h"
#include "feature_sections.h"

#include <stdlib.h>
#include <zstd.h>

enum { LEVEL = 1, METHOD_ZSTD = 1, RING_BUFFER_SIZE = 528384 };

struct fx_compressor {
    ZSTD_CCtx *stream;
};

struct compressed_block {
    struct fx_builder *builder;
    struct fx_sink *out;
    uint32_t type;
    uint64_t bytes_in_record;
};

static ZSTD_CCtx *record_stream(struct fx_builder *builder)
{
    if (!builder->compressor) {
        builder->compressor = fx_resize(NULL, 0, 1, sizeof *builder->compressor);
        builder->compressor->stream = ZSTD_createCCtx();
        ZSTD_CCtx_setParameter(builder->compressor->stream, ZSTD_c_compressionLevel, LEVEL);
    }
    return builder->compressor->stream;
}

void fx_compressor_close(struct fx_builder *builder)
{
    if (builder->compressor)
        ZSTD_freeCCtx(builder->compressor->stream);
    free(builder->compressor);
}

static struct fx_sink compress(struct fx_builder *builder, ZSTD_CCtx *stream, ZSTD_inBuffer input,
                               ZSTD_EndDirective directive)
{
    struct fx_sink compressed = {0};
    for (size_t left = 1; left > 0;) {
        uint8_t block[16384];
        ZSTD_outBuffer output = {block, sizeof block, 0};
        left = ZSTD_compressStream2(stream, &output, &input, directive);
        if (ZSTD_isError(left)) {
            fx_fail(builder, "zstd: %s", ZSTD_getErrorName(left));
            break;
        }
        fx_put(&compressed, block, output.pos);
    }
    return compressed;
}

void fx_compress_in_place(struct fx_builder *builder, struct fx_sink *bytes)
{
    ZSTD_CCtx *stream = ZSTD_createCCtx();
    struct fx_sink frame =
        compress(builder, stream, (ZSTD_inBuffer){bytes->data, bytes->size, 0}, ZSTD_e_end);
    ZSTD_freeCCtx(stream);
    fx_sink_free(bytes);
    *bytes = frame;
}

void fx_decompress_in_place(struct fx_builder *builder, struct fx_sink *bytes)
{
    ZSTD_DCtx *stream = ZSTD_createDCtx();
    ZSTD_inBuffer input = {bytes->data, bytes->size, 0};
    struct fx_sink plain = {0};
    for (size_t left = 1; left > 0 || input.pos < input.size;) {
        uint8_t block[16384];
        ZSTD_outBuffer output = {block, sizeof block, 0};
        left = ZSTD_decompressStream(stream, &output, &input);
        if (ZSTD_isError(left)) {
            fx_fail(builder, "zstd: %s", ZSTD_getErrorName(left));
            break;
        }
        fx_put(&plain, block, output.pos);
    }
    ZSTD_freeDCtx(stream);
    fx_sink_free(bytes);
    *bytes = plain;
}

static void write_compressed_record(const struct compressed_block *block, ZSTD_inBuffer input,
                                    ZSTD_EndDirective directive)
{
    struct fx_builder *builder = block->builder;
    struct fx_sink compressed = compress(builder, record_stream(builder), input, directive);
    struct fx_sink body = fx_new_sink(builder);
    if (block->type == FX_RECORD_COMPRESSED2) {
        fx_put64(&body, compressed.size);
        fx_put_fill(&compressed, 0, fx_round_up(compressed.size, 8) - compressed.size);
    }
    fx_put(&body, compressed.data, compressed.size);
    fx_put_record(builder, block->out, block->type, 0, &body);
    fx_sink_free(&compressed);
}

/* Cuts with no regard for the inner records, so that they span the outer ones. */
static void compress_records(void *context, const uint8_t *data, size_t size)
{
    const struct compressed_block *block = context;
    for (size_t done = 0; done < size; done += block->bytes_in_record) {
        ZSTD_inBuffer input = {data + done, fx_min(size - done, block->bytes_in_record), 0};
        write_compressed_record(block, input, ZSTD_e_flush);
    }
}

static void announce_compression(struct fx_builder *builder)
{
    struct fx_sink body = fx_new_sink(builder);
    fx_put32(&body, 0); /* Version. */
    fx_put32(&body, METHOD_ZSTD);
    fx_put32(&body, LEVEL);
    fx_put32(&body, 1); /* Ratio. */
    fx_put32(&body, RING_BUFFER_SIZE);
    fx_feature_set(builder, FX_FEATURE_COMPRESSED, &body);
}

static void write_compressed_block(struct fx_builder *builder)
{
    bool is_simpleperf = builder->container->is_simpleperf;
    if (!is_simpleperf && !fx_feature_is_set(builder, FX_FEATURE_COMPRESSED))
        announce_compression(builder);
    struct compressed_block block = {.builder = builder, .out = fx_out(builder)};
    block.type = (uint32_t)fx_number(builder, "type", FX_RECORD_COMPRESSED);
    block.bytes_in_record = fx_positive(builder, "every", 32768);

    struct fx_sink records = fx_new_sink(builder);
    records.drain = compress_records;
    records.context = &block;
    fx_run_block_into(builder, &records);
    fx_sink_flush(&records);
    fx_sink_free(&records);
    if (fx_flag(builder, "end_frame", is_simpleperf))
        write_compressed_record(&block, (ZSTD_inBuffer){0}, ZSTD_e_end);
}

const struct fx_command fx_compress_commands[] = {
    {"zstd", write_compressed_block, NULL},
    {NULL, NULL, NULL},
};
