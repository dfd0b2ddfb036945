/* The text of source files, each read once. */
#ifndef ANNOTATE_SOURCES_H
#define ANNOTATE_SOURCES_H

#include "base/array.h"
#include "base/table.h"
#include "options.h"

#include <tracedump/code.h>

/* Zero it to start, and set `options`. */
struct sources {
    const struct options *options;
    struct table files;
    struct arena arena;
    bool exhausted;
};

/* The line without its end. False if the file is missing or too short, which is said once for each file. */
bool source_line_text(struct sources *sources, const struct td_source_line *line, struct td_text *text);
void sources_free(struct sources *sources);

#endif
