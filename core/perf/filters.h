/* What the recorder was told to leave out of the trace. */
#ifndef CORE_PERF_FILTERS_H
#define CORE_PERF_FILTERS_H

#include "core/model/backend.h"

/* Fills in recording->filters, once the backend has read its header. */
void filters_find(struct recording *recording);

/* A machine with unlike CPUs has a trace PMU, and so an event, for each sort. */
bool is_trace_event(const struct recording *recording, const struct event *event);

uint64_t event_option_value(const struct event_option *option, const struct event *event);

/* The value of one of the backend's event_options in the trace event; 0 if there is no such event. */
uint64_t trace_event_option(const struct recording *recording, const char *name);

/* Wide options are masks or identifiers, which read better in hex. */
static inline bool event_option_is_hex(const struct event_option *option)
{
    return option->width > 16;
}

#endif
