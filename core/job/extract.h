/* Writing a recording's streams, and a backend's companion files, to the caller's file sink. */
#ifndef CORE_JOB_EXTRACT_H
#define CORE_JOB_EXTRACT_H

#include "core/job/selection.h"

/* A bare file cannot show a gap, and a decoder would join what lies on its two sides. So each unbroken
 * part of a stream gets a file of its own. */
struct trace_file {
    const struct stream *stream;
    const struct run *runs; /* those that it has bytes of */
    size_t run_count;
    uint64_t begin, end;
    const char *label; /* the stream's name, and after the first file a number */
    const char *name;
};

struct extraction {
    const struct recording *recording;
    const struct selection *selection;
    struct places *places;
    const struct td_file_sink *sink;
    struct arena arena;
    ARRAY(struct trace_file) trace_files;
    enum td_status status; /* after a failure the calls below do nothing */
    const char *refusal;   /* why the status is TD_BAD_CALL */

    /* Runs the selection through a sink, at other levels. */
    enum td_status (*decode)(void *reader, uint32_t levels, const struct td_sink *sink);
    void *reader;
};

/* False if the stream is empty or left out. */
bool extraction_takes_stream(const struct extraction *extraction, const struct stream *stream);

/* Starts a file. No part of the name may come from the recording, but for a stream's name. */
void extraction_begin(struct extraction *extraction, const char *format, ...) PRINTF_LIKE(2);
void extraction_write(struct extraction *extraction, const void *data, size_t size);
void extraction_print(struct extraction *extraction, const char *format, ...) PRINTF_LIKE(2);

void extraction_refuse(struct extraction *extraction, const char *format, ...) PRINTF_LIKE(2);

/* For a backend that must decode to know what to write. Levels that cannot be had give the sink nothing. */
void extraction_decode(struct extraction *extraction, uint32_t levels, const struct td_sink *sink);

/* Writes every selected stream, then the companions. */
enum td_status extraction_run(struct extraction *extraction);

#endif
