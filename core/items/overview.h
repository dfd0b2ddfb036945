/* What a recording holds, without decoding any trace. */
#ifndef CORE_ITEMS_OVERVIEW_H
#define CORE_ITEMS_OVERVIEW_H

#include "core/job/job.h"

extern const struct td_kind overview_kinds[4];

/* The file header, events and features. */
void emit_file_overview(struct job *job);

/* One item for each stream, and the command to try next. */
void emit_stream_overview(struct job *job);

#endif
