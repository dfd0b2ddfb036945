#include "core/perf/record_validation.h"

/* Garbage can claim any size, and is not waited for if no ring is likely to have it. */
#define MAX_AWAITED MIB(1024)

static const uint8_t smallest_size[RECORD_PERF_END] = {
    [RECORD_MMAP] = 40,         [RECORD_LOST] = 24,       [RECORD_COMM] = 16,          [RECORD_EXIT] = 32,
    [RECORD_THROTTLE] = 32,     [RECORD_UNTHROTTLE] = 32, [RECORD_FORK] = 32,          [RECORD_READ] = 24,
    [RECORD_MMAP2] = 72,        [RECORD_AUX] = 32,        [RECORD_ITRACE_START] = 16,  [RECORD_ATTR] = 72,
    [RECORD_TRACING_DATA] = 12, [RECORD_BUILD_ID] = 36,   [RECORD_AUXTRACE_INFO] = 16, [RECORD_AUXTRACE] = 48,
    [RECORD_TIME_CONV] = 32,    [RECORD_FEATURE] = 16,    [RECORD_COMPRESSED2] = 16,
};

static bool type_is_known(const struct record *header)
{
    uint32_t type = record_borrows_type(header) ? 0 : header->type;
    return (type >= RECORD_MMAP && type < RECORD_KERNEL_END) ||
           (type >= RECORD_ATTR && type < RECORD_PERF_END) ||
           (type > RECORD_SIMPLEPERF && type < RECORD_SIMPLEPERF_END);
}

/* A size that damage has grown would swallow the valid records after it. */
static uint32_t largest_size(uint32_t type)
{
    const uint32_t small = 128, with_path = 4096 + 256;
    switch (type) {
    case RECORD_FINISHED_ROUND:
    case RECORD_LOST:
    case RECORD_EXIT:
    case RECORD_THROTTLE:
    case RECORD_UNTHROTTLE:
    case RECORD_FORK:
    case RECORD_AUX:
    case RECORD_ITRACE_START:
    case RECORD_LOST_SAMPLES:
    case RECORD_SWITCH:
    case RECORD_SWITCH_CPU_WIDE:
    case RECORD_AUX_OUTPUT_HW_ID:
    case RECORD_AUXTRACE:
    case RECORD_TIME_CONV:
        return small;
    case RECORD_MMAP:
    case RECORD_MMAP2:
    case RECORD_COMM:
        return with_path;
    default:
        return MAX_RECORD_SIZE;
    }
}

bool header_is_familiar(const struct record *header)
{
    return type_is_known(header) && header->size >= RECORD_HEADER_SIZE &&
           header->size <= largest_size(header->type) &&
           (header->type >= RECORD_PERF_END || header->size >= smallest_size[header->type]);
}

static bool could_be_newer(const struct record *header)
{
    return header->type && header->type < BIT(20) && !type_is_known(header) &&
           header->size >= RECORD_HEADER_SIZE && header->size <= MAX_RECORD_SIZE;
}

/* Reads the header at `at`, and returns where the next one would be; 0 if there is no header. */
static uint64_t step(struct record_range *range, uint64_t at, struct record *header)
{
    const size_t with_payload_size = RECORD_HEADER_SIZE + 8;
    size_t size = min_u64(with_payload_size, range->end - at);
    const uint8_t *bytes =
        size < RECORD_HEADER_SIZE ? NULL : input_view(&range->window, range->input, at, size, 4096);
    if (!bytes)
        return 0;
    record_read_header(header, bytes, range->swapped);
    header->body =
        (struct cursor){bytes + RECORD_HEADER_SIZE, size - RECORD_HEADER_SIZE, range->swapped, false};
    return add_saturating(at + header->size, record_payload_size(header));
}

/* Whether `at` is the end, or a familiar record with at most a few newer ones before it. */
static bool leads_on(struct record_range *range, uint64_t at)
{
    for (unsigned newer = 0; newer < 16 && at <= range->end; newer++) {
        struct record header;
        uint64_t next = step(range, at, &header);
        if (!next) {
            range->is_undecided = range->is_growing;
            return at == range->end || range->open_ended;
        }
        if (header_is_familiar(&header))
            return next <= range->end || range->open_ended;
        if (!could_be_newer(&header))
            return false;
        at = next;
    }
    range->is_undecided = range->is_growing && at > range->end && at - range->end <= MAX_AWAITED;
    return at <= range->end;
}

bool header_is_newer(struct record_range *range, uint64_t at)
{
    struct record header;
    uint64_t next = step(range, at, &header);
    return next && could_be_newer(&header) && leads_on(range, next);
}

uint64_t find_valid_record(struct record_range *range, uint64_t at)
{
    for (; at < range->end; at++) {
        struct record header;
        uint64_t next = step(range, at, &header);
        if (!next) {
            range->is_undecided = range->is_growing;
            return range->is_growing ? at : range->end;
        }
        bool aligned = header.size % 8 == 0 || header.type >= RECORD_ATTR;
        if (header_is_familiar(&header) && aligned && (leads_on(range, next) || range->is_undecided))
            return at;
    }
    range->is_undecided = range->is_growing;
    return range->end;
}

/* Records that come with every trace, and whose headers have few possible values. */
static bool is_landmark(const struct record *header)
{
    return header->type == RECORD_AUX || header->type == RECORD_AUXTRACE ||
           header->type == RECORD_FINISHED_ROUND;
}

enum verdict { NOT_RECORDS, SURELY_RECORDS, TOO_EARLY };

/* Trace can look like two records in a row, so inside a buffer more is asked: familiar headers up to the end
 * of the range, or to the one after a landmark. At most `most_others` may come before that landmark. If the
 * row is long and yet no good, `*at` moves to its end. */
static enum verdict follow_records(struct record_range *range, uint64_t *at, uint64_t most_others)
{
    const unsigned long_row = 8;
    bool is_after_landmark = false;
    for (uint64_t next = *at, count = 0;; count++) {
        struct record header;
        if (next == range->end && (is_after_landmark || !range->open_ended))
            return SURELY_RECORDS;
        *at = count < long_row ? *at : min_u64(next, range->end);
        if (next > range->end && next - range->end > MAX_AWAITED)
            return NOT_RECORDS;
        if (next >= range->end || !(next = step(range, next, &header)))
            return range->is_growing ? TOO_EARLY : NOT_RECORDS;
        if (!header_is_familiar(&header) || (header.size % 8 && header.type < RECORD_ATTR))
            return NOT_RECORDS;
        if (is_after_landmark)
            return SURELY_RECORDS;
        is_after_landmark = is_landmark(&header);
        if (!is_after_landmark && count == most_others)
            return NOT_RECORDS;
    }
}

/* Looks from `*at` on, and below `limit`, for a place where records surely start, and leaves `*at` there. */
static enum verdict seek_records(struct record_range *range, uint64_t *at, uint64_t limit,
                                 uint64_t most_others, uint64_t *searched)
{
    enum { ALIGNMENT = 8 };
    for (uint64_t next = max_u64(*at, *searched);; *searched = ++next) {
        *at += (next - *at + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        if (*at >= limit)
            return NOT_RECORDS;
        next = *at;
        enum verdict verdict = follow_records(range, &next, most_others);
        if (verdict != NOT_RECORDS || *at >= range->end)
            return verdict;
    }
}

uint64_t find_buffer_end(struct record_range *range, struct buffer_extent extent, uint64_t *searched)
{
    const uint64_t most_padding = 4096; /* that a driver adds after its last record */
    uint64_t stated = extent.stated_end, at = extent.announced_end;
    if (at == stated)
        return stated;
    bool has_arrived = stated <= range->end, seems_right = has_arrived && leads_on(range, stated);
    /* The size may have shrunk, which only a whole header at the stated end can rule out. */
    if (range->is_undecided && seems_right && (at > stated || stated < range->end))
        return stated;
    enum verdict verdict = NOT_RECORDS;
    if (!seems_right) {
        if (at > stated && at - min_u64(at, range->end) <= MAX_AWAITED)
            verdict = seek_records(range, &at, at + most_padding, UINT64_MAX, &(uint64_t){0});
        /* The AUX records say nothing of the size of compressed trace. */
        at = verdict == NOT_RECORDS && at > stated ? extent.begin : at;
        if (verdict == NOT_RECORDS)
            verdict = seek_records(range, &at, stated, UINT64_MAX, searched);
    } else if (at > stated && header_is_newer(range, stated)) {
        /* The last bytes of a buffer whose size has shrunk can pass for a record of a type that we lack. */
        verdict = follow_records(range, &(uint64_t){at}, UINT64_MAX);
    } else if (at > extent.begin && at < stated) {
        /* The size may have grown by whole records. It is more likely sound, and a false header near its end
         * could lead to the true ones, so past the announced end only a landmark counts. */
        verdict = follow_records(range, &(uint64_t){at}, UINT64_MAX);
        if (verdict != SURELY_RECORDS)
            verdict = seek_records(range, &at, min_u64(stated, at + most_padding), 0, &(uint64_t){0});
    }
    range->is_undecided = verdict == TOO_EARLY && has_arrived && !seems_right;
    return verdict == SURELY_RECORDS ? at : stated;
}
