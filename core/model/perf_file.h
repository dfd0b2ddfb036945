/* What a perf.data says of itself: its events, its features and where its records lie. */
#ifndef CORE_MODEL_PERF_FILE_H
#define CORE_MODEL_PERF_FILE_H

#include "base/array.h"
#include "base/cursor.h"
#include "base/table.h"

enum { FEATURE_COUNT = 256 };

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

/* Whole records that lie side by side in one input. */
struct section {
    uint64_t begin, end;
    uint64_t origin; /* for unpacked records, the file offset of what they came from; else TD_NO_OFFSET */
    uint32_t weight; /* bytes of records, without their payloads */
    uint16_t input;
    bool has_sideband; /* holds more than samples and trace */
};

struct hardware_id {
    int32_t cpu;
    uint64_t value;
};

struct perf_file {
    bool swapped, pipe_mode, from_simpleperf, from_hiperf, compressed;
    bool unfinished;     /* the records stop before they should */
    bool is_growing;     /* it is live input, and has not ended yet */
    bool layouts_differ; /* events have different sample types, so a record's ID must tell its own */
    bool samples_hold_trace, has_tracepoints;
    uint64_t data_offset, data_size, record_count;
    uint64_t lost_records; /* as the LOST records add up */
    ARRAY(struct event) events;
    struct table event_of_id;
    struct cursor features[FEATURE_COUNT]; /* `next` is NULL where the file has none */
    uint64_t feature_bytes;                /* kept so far; a pipe can state a feature many times */
    const char *cpuid, *arch;              /* or NULL */
    ARRAY(struct section) sections;
    ARRAY(struct hardware_id) hardware_ids; /* AUX_OUTPUT_HW_ID records, without repeats */
};

#endif
