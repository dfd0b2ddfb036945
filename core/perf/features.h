/* Keeps the feature sections, and takes from them what decoding needs. */
#ifndef CORE_PERF_FEATURES_H
#define CORE_PERF_FEATURES_H

#include "core/perf/records.h"

enum { MAX_FEATURE_BYTES = 512 << 20 };

/* The longest name that many items may repeat. A PMU's name is that of a directory, so it cannot be longer.
 */
enum { MAX_SHARED_NAME = 255 };

void features_add(struct recording *recording, uint64_t number, struct cursor contents, uint64_t file_offset);
void features_name_events(struct recording *recording);

/* hiperf writes its command line as one string, where others write a list of words. */
bool cmdline_is_one_string(struct cursor cmdline);

#endif
