/* Walking the records of an open perf.data. They were checked, unpacked and joined on opening. */
#ifndef CORE_PERF_RECORDS_H
#define CORE_PERF_RECORDS_H

#include "core/model/recording.h"

enum record_type {
    RECORD_MMAP = 1,
    RECORD_LOST,
    RECORD_COMM,
    RECORD_EXIT,
    RECORD_THROTTLE,
    RECORD_UNTHROTTLE,
    RECORD_FORK,
    RECORD_READ,
    RECORD_SAMPLE,
    RECORD_MMAP2,
    RECORD_AUX,
    RECORD_ITRACE_START,
    RECORD_LOST_SAMPLES,
    RECORD_SWITCH,
    RECORD_SWITCH_CPU_WIDE,
    RECORD_NAMESPACES,
    RECORD_KSYMBOL,
    RECORD_BPF_EVENT,
    RECORD_CGROUP,
    RECORD_TEXT_POKE,
    RECORD_AUX_OUTPUT_HW_ID,
    RECORD_CALLCHAIN_DEFERRED,
    RECORD_KERNEL_END,

    RECORD_ATTR = 64,
    RECORD_EVENT_TYPE,
    RECORD_TRACING_DATA,
    RECORD_BUILD_ID,
    RECORD_FINISHED_ROUND,
    RECORD_ID_INDEX,
    RECORD_AUXTRACE_INFO,
    RECORD_AUXTRACE,
    RECORD_AUXTRACE_ERROR,
    RECORD_THREAD_MAP,
    RECORD_CPU_MAP,
    RECORD_STAT_CONFIG,
    RECORD_STAT,
    RECORD_STAT_ROUND,
    RECORD_EVENT_UPDATE,
    RECORD_TIME_CONV,
    RECORD_FEATURE,
    RECORD_COMPRESSED,
    RECORD_FINISHED_INIT,
    RECORD_COMPRESSED2,
    RECORD_BPF_METADATA,
    RECORD_PERF_END,

    RECORD_SIMPLEPERF = 32768,
    RECORD_KERNEL_SYMBOL,
    RECORD_DSO,
    RECORD_SYMBOL,
    RECORD_SPLIT,
    RECORD_SPLIT_END,
    RECORD_EVENT_ID,
    RECORD_CALLCHAIN,
    RECORD_UNWINDING_RESULT,
    RECORD_SIMPLEPERF_TRACING_DATA,
    RECORD_DEBUG,
    RECORD_SIMPLEPERF_END,
};

enum record_misc {
    MISC_CPU_MODE = 7,
    MISC_KERNEL = 1,
    MISC_USER = 2,
    MISC_MMAP_DATA = 1 << 13,
    MISC_COMM_EXEC = 1 << 13,
    MISC_FORK_EXEC = 1 << 13,
    MISC_SWITCH_OUT = 1 << 13,
    MISC_SWITCH_PREEMPT = 1 << 14,
    MISC_MMAP_BUILD_ID = 1 << 14,
    MISC_BUILD_ID_SIZE = 1 << 15,
};

enum feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID = 2,
    FEATURE_ARCH = 6,
    FEATURE_CPUID = 9,
    FEATURE_CMDLINE = 11,
    FEATURE_EVENT_DESC = 12,
    FEATURE_PMU_MAPPINGS = 16,
    FEATURE_AUXTRACE = 18,
    FEATURE_DIR_FORMAT = 24,
    FEATURE_COMPRESSED = 27,
    FEATURE_FILE = 128,
    FEATURE_META_INFO = 129,
    FEATURE_FILE2 = 132,
    FEATURE_INIT_MAP = 134,
    FEATURE_HIPERF_FILES = 192,
};

enum { RECORD_HEADER_SIZE = 8 };

struct record {
    uint32_t type;
    uint16_t misc;
    uint32_t size;
    const uint8_t *bytes; /* all `size` of them */
    uint64_t file_offset;
    struct cursor body; /* after the header; once identified, without the sample-id tail */
    /* record_identify sets these. */
    const struct event *event; /* NULL if none can be told */
    struct td_context context; /* from the sample or the sample-id tail */
};

/* Sets the type, misc and size from the first RECORD_HEADER_SIZE bytes. */
static inline void record_read_header(struct record *record, const uint8_t *bytes, bool swapped)
{
    struct cursor header = {bytes, RECORD_HEADER_SIZE, swapped, false};
    record->type = cursor_u32(&header);
    record->misc = cursor_u16(&header);
    record->size = cursor_u16(&header);
    if (UNLIKELY(record->type >> 8 == RECORD_SIMPLEPERF >> 8)) {
        record->size |= (uint32_t)record->misc << 16;
        record->misc = 0;
    }
}

static inline void record_set_bytes(struct record *record, const uint8_t *bytes, bool swapped)
{
    record->bytes = bytes;
    record->body =
        (struct cursor){bytes + RECORD_HEADER_SIZE, record->size - RECORD_HEADER_SIZE, swapped, false};
}

/* How many bytes follow a record without being counted in its size. */
static inline uint64_t record_payload_size(const struct record *record)
{
    if (LIKELY(record->type != RECORD_AUXTRACE && record->type != RECORD_TRACING_DATA))
        return 0;
    struct cursor body = record->body;
    if (record->type == RECORD_AUXTRACE)
        return cursor_u64(&body);
    /* Older simpleperf holds its tracing data inside the record. */
    const uint32_t size_without_data = 16;
    return record->size <= size_without_data ? cursor_u32(&body) : 0;
}

/* hiperf gives the number of FINISHED_INIT, which has no contents, to a record of its own. */
static inline bool record_borrows_type(const struct record *record)
{
    return record->type == RECORD_FINISHED_INIT && record->size > RECORD_HEADER_SIZE;
}

/* Finds a kernel record's event, CPU, thread and time. */
void record_identify(const struct recording *recording, struct record *record);

/* Returning false stops the walk. The record is identified, and valid only during the call. */
typedef bool record_visitor(void *context, const struct record *record);

/* Visits the records from `begin` to `end` of a section. False if stopped, or if reading failed. */
bool records_walk(const struct recording *recording, struct input_window *window,
                  const struct section *section, uint64_t begin, uint64_t end, record_visitor *visit,
                  void *context);

/* Visits every record in file order. Without `with_samples`, samples are left out, which is quicker. */
bool records_each(const struct recording *recording, bool with_samples, record_visitor *visit, void *context);

/* Those of perf record --per-thread have none, and a record's offset in the file then stands for its time. */
bool records_have_times(const struct recording *recording);

#endif
