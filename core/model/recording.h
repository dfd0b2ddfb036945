/* All that is known about an open file before any trace is decoded. A container (perf.data, bare trace, a
 * backend's own directory) fills it in, the backend reads its header, and from then on it is constant. */
#ifndef CORE_MODEL_RECORDING_H
#define CORE_MODEL_RECORDING_H

#include "base/arena.h"
#include "base/cursor.h"
#include "base/table.h"
#include "core/model/advice_texts.h"
#include "core/model/error.h"
#include "core/model/setting_list.h"
#include "core/model/stream.h"

enum container { CONTAINER_PERF, CONTAINER_BARE, CONTAINER_DIRECTORY };

enum { MAX_INPUTS = 1 << 14, MAX_STREAMS = 1 << 20, FEATURE_COUNT = 256 };

/* A perf_event_attr. */
struct event {
    uint32_t type, size;
    uint64_t config[5];
    uint64_t period, sample_type, read_format, flags;
    uint64_t branch_sample_type, regs_user, regs_intr;
    uint32_t aux_sample_size;
    struct string unknown_tail; /* what lies past the newest layout that we know */
    const char *name;           /* NULL if the file has none */
    size_t id_count;
};

enum event_flag {
    EVENT_EXCLUDE_USER = 1 << 4,
    EVENT_EXCLUDE_KERNEL = 1 << 5,
    EVENT_FREQUENCY = 1 << 10,
    EVENT_ENABLE_ON_EXEC = 1 << 12,
    EVENT_SAMPLE_ID_ALL = 1 << 18,
    EVENT_CONTEXT_SWITCH = 1 << 26,
};

/* Turns a hardware counter into perf's clock. */
struct clock {
    bool known, is_short;
    uint64_t shift, mult, zero, cycles, mask;
};

static inline uint64_t clock_nanoseconds(const struct clock *clock, uint64_t count)
{
    if (clock->is_short)
        count = clock->cycles + ((count - clock->cycles) & clock->mask);
    __extension__ unsigned __int128 product = (unsigned __int128)count * clock->mult;
    return clock->zero + (uint64_t)(product >> (clock->shift & 63));
}

/* Whole records that lie side by side in one input. */
struct section {
    uint64_t begin, end;
    uint64_t origin; /* for unpacked records, the file offset of what they came from; else TD_NO_OFFSET */
    uint32_t weight; /* bytes of records, without their payloads */
    uint16_t input;
    bool has_sideband; /* holds more than samples and trace */
};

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

struct hardware_id {
    int32_t cpu;
    uint64_t value;
};

struct recording {
    struct arena arena;
    struct td_open_options options;
    struct td_error failure; /* set by recording_fail; opening then fails */
    enum container container;
    const char *directory; /* if that is what was opened */
    ARRAY(struct input) inputs;
    ARRAY(struct note) notes;

    bool swapped, pipe_mode, from_simpleperf, from_hiperf, compressed;
    bool unfinished;     /* the records stop before they should */
    bool layouts_differ; /* events have different sample types, so a record's ID must tell its own */
    bool samples_hold_trace, has_tracepoints;
    uint64_t data_offset, data_size, record_count;
    uint64_t lost_records; /* as the LOST records add up */
    ARRAY(struct event) events;
    struct table event_of_id;
    struct cursor features[FEATURE_COUNT]; /* `next` is NULL where the file has none */
    uint64_t feature_bytes;                /* kept so far; a pipe can state a feature many times */
    const char *cpuid, *arch;              /* or NULL */
    struct clock clock;
    ARRAY(struct section) sections;
    ARRAY(struct hardware_id) hardware_ids; /* AUX_OUTPUT_HW_ID records, without repeats */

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
    /* The backend's `open` sets these. */
    bool snapshots;   /* buffers start anywhere, and may repeat earlier ones */
    bool timed;       /* the trace can be placed on perf's clock */
    bool undecodable; /* a note says why; only raw works */
    bool mixes_cpus;  /* a stream may hold the trace of CPUs other than its own */
    const struct event *trace_event;
    void (*advise)(struct recording *recording, struct advice *advice); /* adds to the core's, or NULL */
};

static inline enum td_recorder recording_recorder(const struct recording *recording)
{
    if (recording->container != CONTAINER_PERF)
        return TD_RECORDER_NONE;
    if (recording->from_hiperf)
        return TD_RECORDER_HIPERF;
    return recording->from_simpleperf ? TD_RECORDER_SIMPLEPERF : TD_RECORDER_PERF;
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
