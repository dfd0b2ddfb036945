/* What a recording holds, without decoding any trace. */
#ifndef CORE_ITEMS_OVERVIEW_H
#define CORE_ITEMS_OVERVIEW_H

#include "core/job/job.h"

extern const struct td_kind overview_kinds[4];

/* The file header, features and events. */
void emit_file_overview(struct job *job);

/* One item for each stream. */
void emit_stream_overview(struct job *job);

/* The command to try next. */
void emit_hint(struct job *job);

/* The parts of those, for the brief overview. */
void emit_file(struct job *job);
void emit_event(struct job *job, const struct event *event);
void emit_stream(struct job *job, const struct stream *stream);

/* The flags of a stream's AUX records that tell of loss. */
uint32_t stream_loss_flags(const struct stream *stream);

/* In the order of their names. The caller frees the items. */
typedef ARRAY(const struct stream *) stream_list;
stream_list selected_streams(struct job *job);

#endif
