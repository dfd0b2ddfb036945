/* Sideband records: processes, mappings, context switches, and AUX. */
#ifndef FIXTURE_RECORDS_H
#define FIXTURE_RECORDS_H

#include "events.h"

struct fx_mapping {
    uint64_t start, size, file_offset, protection, misc;
    const char *path;
    const struct fx_sink *build_id; /* Empty unless the record itself is to carry one. */
};

/* The misc field that the current statement asks for with `kernel` or misc=. */
uint64_t fx_read_cpu_mode(struct fx_builder *builder);

void fx_write_mmap2(struct fx_builder *builder, const struct fx_identity *identity,
                    const struct fx_mapping *mapping);
void fx_write_aux(struct fx_builder *builder, const struct fx_identity *identity, uint64_t offset,
                  uint64_t size, uint64_t flags);
/* A sample of the first event that takes trace. Frees `trace`. */
void fx_write_trace_sample(struct fx_builder *builder, const struct fx_identity *identity,
                           struct fx_sink *trace);
void fx_write_itrace_start(struct fx_builder *builder, const struct fx_identity *identity);
void fx_write_finished_round(struct fx_builder *builder);
/* The record of `from` leaving its CPU and that of `to` arriving, each at its own time. */
void fx_write_context_switch(struct fx_builder *builder, const struct fx_identity *from,
                             const struct fx_identity *to);

#endif
