/* Trace bytes on their way into AUX and AUXTRACE records. */
#ifndef FIXTURE_TRACE_H
#define FIXTURE_TRACE_H

#include "events.h"
#include "frames.h"

#define FX_ANY_CPU UINT64_MAX

struct fx_stream {
    uint64_t tid;
    uint64_t next_offset;
};

struct fx_streams {
    struct fx_stream *list; /* By the idx of their AUXTRACE records. */
    size_t count;

    /* What the recording's header leads `trace` to assume. */
    bool is_coresight;
    bool is_framed;
    bool is_per_thread;
    uint64_t header_version;
    uint64_t cpu_blocks;
};

/* Points into itself, so it must not move while open. */
struct fx_trace {
    struct fx_builder *builder;
    struct fx_identity identity;
    bool is_framed;
    struct fx_sink packets; /* What the trace unit emits. */
    struct fx_framer framer;
    struct fx_sink stored; /* What reaches memory. */
    FILE *spill;           /* Records need their sizes first, so a long trace waits here. */
};

void fx_streams_open(struct fx_builder *builder);
void fx_streams_close(struct fx_builder *builder);

/* A sink's drain, for a context that is another sink. */
void fx_store_unframed(void *context, const uint8_t *data, size_t size);

/* Both take their options from the current statement. */
void fx_trace_open(struct fx_builder *builder, struct fx_trace *trace, const struct fx_identity *identity);
void fx_trace_close(struct fx_trace *trace);

/* Writes an AUXTRACE record as the file's recorder does, and frees `bytes`. */
void fx_write_buffer(struct fx_builder *builder, const struct fx_identity *identity, uint64_t idx,
                     uint64_t aux_offset, struct fx_sink *bytes, bool is_compressed);

/* The enclosing `trace` block, with its packets so far framed. Fails if there is no framed one. */
struct fx_trace *fx_framed_trace(struct fx_builder *builder);

#endif
