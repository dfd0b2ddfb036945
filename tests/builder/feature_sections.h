/* Features: sections after the data in a file, records in a pipe. */
#ifndef FIXTURE_FEATURE_SECTIONS_H
#define FIXTURE_FEATURE_SECTIONS_H

#include "builder.h"

void fx_features_open(struct fx_builder *builder);
void fx_features_close(struct fx_builder *builder);

bool fx_feature_is_set(const struct fx_builder *builder, size_t feature);
/* Replaces the feature's contents with `body`, and takes that over. */
void fx_feature_set(struct fx_builder *builder, size_t feature, struct fx_sink *body);
/* For features that are lists: the sink to add an entry to. */
struct fx_sink *fx_feature_entries(struct fx_builder *builder, size_t feature);
/* Describes the recording machine, as far as the description has not. */
void fx_features_default_machine(struct fx_builder *builder, const char *arch, const char *cpuid,
                                 uint64_t cpus);
void fx_features_add_build_id(struct fx_builder *builder, const char *path, const struct fx_sink *build_id,
                              uint64_t misc);

void fx_put_feature_string(struct fx_sink *sink, const char *text);
/* Pads with zeros to the size that records give a build-id. */
void fx_put_build_id(struct fx_builder *builder, struct fx_sink *sink, const struct fx_sink *build_id);

void fx_put_feature_records(struct fx_builder *builder, struct fx_sink *out);
void fx_put_feature_sections(struct fx_builder *builder, struct fx_sink *out);
void fx_put_feature_bits(const struct fx_builder *builder, struct fx_sink *header);

#endif
