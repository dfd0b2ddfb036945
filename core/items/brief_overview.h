/* The overview for a person: the trace first, and about a screen however many CPUs there are. */
#ifndef CORE_ITEMS_BRIEF_OVERVIEW_H
#define CORE_ITEMS_BRIEF_OVERVIEW_H

#include "core/job/job.h"

/* What goes above the trace header: the streams, and the events that traced. */
void emit_brief_trace(struct job *job);

/* What goes below it: the file, the machine, and the other events. */
void emit_brief_file(struct job *job);

#endif
