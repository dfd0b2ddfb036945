/* zstd: records packed into one continuing stream, and simpleperf's compressed trace. */
#ifndef FIXTURE_COMPRESS_H
#define FIXTURE_COMPRESS_H

#include "builder.h"

void fx_compressor_close(struct fx_builder *builder);

/* Replaces the bytes with one whole zstd frame. */
void fx_compress_in_place(struct fx_builder *builder, struct fx_sink *bytes);
/* The reverse. */
void fx_decompress_in_place(struct fx_builder *builder, struct fx_sink *bytes);

#endif
