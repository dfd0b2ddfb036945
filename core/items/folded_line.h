/* Lines of text for the brief overview and header, where several items are folded into one. */
#ifndef CORE_ITEMS_FOLDED_LINE_H
#define CORE_ITEMS_FOLDED_LINE_H

#include "base/line.h"
#include "core/job/job.h"

/* Emits the line, as an item of the overview's or the header's level, and empties it. */
void emit_line(struct job *job, uint32_t level, struct line *line);

/* Appends a space and a word, after starting a further, indented line if this one is full. */
void line_append_wrapped(struct job *job, uint32_t level, struct line *line, const struct line *word);

#endif
