/* The trace header as items. Their fields are the recording's settings, so their kinds are made for it. */
#ifndef CORE_ITEMS_HEADER_H
#define CORE_ITEMS_HEADER_H

#include "core/job/job.h"

struct header_line {
    const struct td_kind *kind;
    const struct setting *settings;
    size_t count;
};

struct header {
    struct arena arena;
    ARRAY(struct header_line) lines;
};

/* False when memory runs out. */
bool header_init(struct header *header, const struct recording *recording);
void header_free(struct header *header);

void emit_header(struct job *job, const struct header *header);
void emit_header_line(struct job *job, const struct header *header, size_t index);

#endif
