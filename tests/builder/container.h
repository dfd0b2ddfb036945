/* The output file: its header, its data section, and damage done to it afterwards. */
#ifndef FIXTURE_CONTAINER_H
#define FIXTURE_CONTAINER_H

#include "builder.h"

struct fx_patch {
    int64_t offset;
    struct fx_sink bytes;
};

struct fx_container {
    bool is_pipe;
    bool is_bare;
    bool is_simpleperf;
    bool is_killed;
    bool has_index;

    FILE *file;
    struct fx_sink out;
    /*
     * The records that open the data section wait here, so that events may still be added. perf
     * needs the clock before the trace header, whichever the description has first.
     */
    struct fx_sink clock_records;
    struct fx_sink header_records;
    bool started;
    uint64_t attrs_offset;
    uint64_t data_offset;

    struct fx_patch *patches;
    size_t patch_count;
    bool is_truncated;
    int64_t truncated_size;
};

void fx_container_open(struct fx_builder *builder);
void fx_container_close(struct fx_builder *builder);

/* Where bytes go now. The first use outside a block writes all that precedes the data section. */
struct fx_sink *fx_out(struct fx_builder *builder);
/* Like fx_out, but `waiting` for as long as the data section has not begun. */
struct fx_sink *fx_out_or_waiting(struct fx_builder *builder, struct fx_sink *waiting);
/* An empty sink in the file's byte order. */
struct fx_sink fx_new_sink(const struct fx_builder *builder);

/* Writes a header and `body` to `out`, and frees `body`. */
void fx_put_record(struct fx_builder *builder, struct fx_sink *out, uint32_t type, uint64_t misc,
                   struct fx_sink *body);

#endif
