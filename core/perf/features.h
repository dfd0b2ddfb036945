/* Keeps the feature sections, and takes from them what decoding needs. */
#ifndef CORE_PERF_FEATURES_H
#define CORE_PERF_FEATURES_H

#include "core/perf/records.h"

enum { MAX_FEATURE_BYTES = 512 << 20 };

/* A name that many items repeat. A PMU's is that of a directory. */
enum { MAX_SHARED_NAME = 255 };

void features_add(struct recording *recording, uint64_t number, struct cursor contents, uint64_t file_offset);
void features_name_events(struct recording *recording);

/* hiperf writes its command line so, where others write a list of words. */
bool cmdline_is_one_string(struct cursor cmdline);

#endif
