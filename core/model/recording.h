/* All that is known about an open file before any trace is decoded. A container (perf.data, bare trace, a
 * backend's own directory) fills it in, the backend reads its header, and from then on it is constant. */
#ifndef CORE_MODEL_RECORDING_H
#define CORE_MODEL_RECORDING_H

#include "base/arena.h"
#include "base/cursor.h"
#include "base/table.h"
#include "core/model/advice_texts.h"
#include "core/model/clock.h"
#include "core/model/error.h"
#include "core/model/perf_file.h"
#include "core/model/setting_list.h"
#include "core/model/stream.h"

enum container { CONTAINER_PERF, CONTAINER_BARE, CONTAINER_DIRECTORY };

enum { MAX_INPUTS = 1 << 14, MAX_STREAMS = 1 << 20 };

/* A buffer's place in file order. */
struct arrival {
    uint32_t stream, section;
    uint64_t record_end;
};

/* A fault found on opening, which becomes an error item. */
struct note {
    enum td_cause cause;
    const char *message, *advice;
    uint64_t file_offset;
    size_t sections_before;
};

/* Code at a fixed address, from outside any mapping record. */
struct fixed_code {
    int32_t space; /* stands for the pid; -1 is every one */
    const char *path;
    uint64_t address, file_offset, size; /* a size of 0 runs to the end of the file */
};

/* What the backend's `open` has found out about the trace. */
struct trace_traits {
    bool snapshots;      /* buffers start anywhere, and may repeat earlier ones */
    bool timed;          /* the trace can be placed on perf's clock */
    bool undecodable;    /* a note says why; only raw works */
    bool mixes_cpus;     /* a stream may hold the trace of CPUs other than its own */
    bool mixes_sources;  /* a stream may hold that of several sources, which trace IDs tell apart */
    bool has_timestamps; /* it was set up to, whether or not they can be put on perf's clock */
    bool hides_returns;  /* a return to just after its call may leave no address in it */
    const struct event *trace_event;
};

struct recording {
    struct arena arena;
    struct td_open_options options;
    struct td_error failure; /* set by recording_fail; opening then fails */
    enum container container;
    const char *directory; /* if that is what was opened */
    ARRAY(struct input) inputs;
    ARRAY(struct note) notes;

    struct perf_file perf; /* zero for any other container */
    struct clock clock;

    bool has_aux_info;
    uint32_t aux_type;
    struct cursor aux_info; /* the words after the type */
    ARRAY(struct stream) streams;
    ARRAY(struct arrival) arrivals;
    ARRAY(struct fixed_code) fixed_code;
    struct settings settings;
    ARRAY(struct td_filter) filters;
    struct advice advice;

    const struct backend *backend; /* never NULL once open */
    void *backend_state;
    struct trace_traits trace;
    void (*advise)(struct recording *recording, struct advice *advice); /* adds to the core's, or NULL */
};

static inline enum td_recorder recording_recorder(const struct recording *recording)
{
    if (recording->container != CONTAINER_PERF)
        return TD_RECORDER_NONE;
    if (recording->perf.from_hiperf)
        return TD_RECORDER_HIPERF;
    return recording->perf.from_simpleperf ? TD_RECORDER_SIMPLEPERF : TD_RECORDER_PERF;
}

static inline bool recording_excludes_kernel(const struct recording *recording)
{
    return recording->trace.trace_event && recording->trace.trace_event->flags & EVENT_EXCLUDE_KERNEL;
}

/* Makes opening fail, unless it has already. Returns false. */
bool recording_fail(struct recording *recording, enum td_status status, const char *format, ...)
    PRINTF_LIKE(3);

/* Passes `allocated` through, and makes opening fail if it is false. */
static inline bool recording_allocated(struct recording *recording, bool allocated)
{
    if (!allocated)
        recording_fail(recording, TD_NO_MEMORY, OUT_OF_MEMORY);
    return allocated;
}

/* `advice` is a literal or NULL. `file_offset` may be TD_NO_OFFSET. */
void recording_note(struct recording *recording, enum td_cause cause, uint64_t file_offset,
                    const char *advice, const char *format, ...) PRINTF_LIKE(5);

/* Adds an input, which takes over `file`. NULL with errno set. */
struct input *recording_add_input(struct recording *recording, int file, const char *name);

void recording_free(struct recording *recording);

/* The first event of a PMU, or NULL. */
const struct event *recording_event_of_type(const struct recording *recording, uint64_t pmu_type);

#endif
