/* Intel's Branch Trace Store: one 24-byte record for each taken branch. docs/architecture.md walks through
 * this file as the example of a backend. */
#include "core/execution/missing_code.h"
#include "core/model/settings.h"

enum { RECORD_SIZE = 24, RECORDS_A_READ = 4096, PREDICTED = 0x10 };
enum { FROM, TO, WAS_PREDICTED };

static const struct td_kind kinds[] = {
    {.type = "bts.packet",
     .name = "BRANCH",
     .level = TD_LEVEL_PACKET,
     .flags = TD_KIND_BYTES | TD_KIND_PACKET_LINE | TD_KIND_SYNC,
     .text = "BRANCH {from} -> {to} {?predicted}pred{/}{!predicted}miss{/}",
     FIELDS(FIELD("from", ADDRESS, "the branch"), FIELD("to", ADDRESS, "its target"),
            FIELD("predicted", BOOL, "the CPU predicted it"))},
    {.type = "bts.packet",
     .name = "PAD",
     .level = TD_LEVEL_PACKET,
     .flags = TD_KIND_BYTES | TD_KIND_PACKET_LINE | TD_KIND_PADDING,
     .text = "PAD"},
};

static void open_header(struct recording *recording)
{
    static const char *const keys[] = {"pmu_type",  "time_shift",         "time_mult",
                                       "time_zero", "cap_user_time_zero", "snapshot_mode"};
    struct cursor words = recording->aux_info;
    uint64_t values[COUNT_OF(keys)] = {0};
    for (size_t i = 0; i < COUNT_OF(keys) && words.left >= 8; i++)
        values[i] =
            setting_number(recording, keys[i], i == 3 ? TD_FIELD_WIDE : TD_FIELD_NUMBER, cursor_u64(&words));
    settings_show_words(recording, words);
    recording->trace.trace_event = recording_event_of_type(recording, values[0]);
    recording->trace.snapshots = values[5];
}

static const struct aux_driver *aux_driver(uint32_t aux_flags)
{
    static const struct aux_driver driver = {.losses = {{AUX_TRUNCATED, TD_GAP_TRUNCATION, LOST_AFTER}},
                                             .snapshot_offsets = OFFSETS_IN_RING,
                                             .unit_size = RECORD_SIZE};
    (void)aux_flags;
    return &driver;
}

static bool find_cut(const struct cut_search *search, struct cut *cut)
{
    uint64_t offset =
        search->lowest + (RECORD_SIZE - (search->lowest - search->run->begin) % RECORD_SIZE) % RECORD_SIZE;
    *cut = (struct cut){offset, offset};
    return offset <= search->highest;
}

static void emit_record(struct tracker *tracker, uint64_t offset, const uint8_t *bytes)
{
    struct job *job = tracker->job;
    tracker_reach(tracker, offset);
    tracker_publish(tracker);
    uint64_t from = load_le(bytes, 8), to = load_le(bytes + 8, 8);
    bool is_padding = !from && !to;
    if (job->levels & TD_LEVEL_PACKET) {
        struct td_item *item = emit(job, &kinds[is_padding], offset);
        item_set_bytes(item, bytes, RECORD_SIZE);
        if (!is_padding) {
            item_set(item, FROM, from);
            item_set(item, TO, to);
            item_set(item, WAS_PREDICTED, (bytes[16] & PREDICTED) != 0);
        }
    }
    if (job->levels & TD_LEVEL_BRANCH && !is_padding) {
        tracker_emit_branch(tracker, offset, from, to, TD_BRANCH_UNKNOWN);
        report_ambiguous_code(tracker, offset, from);
        report_ambiguous_code(tracker, offset, to);
    }
}

static void decode(struct job *job, const struct piece *piece)
{
    /* There are no timestamps or context IDs, so the records are all the evidence that there is. */
    struct tracker tracker;
    tracker_init(&tracker, job,
                 &(struct trace_source){.stream = piece->stream, .context = piece->stream->info.context});
    tracker_begin(&tracker, piece->start, NO_TICKS);
    for (uint64_t at = piece->start; at < piece->end && !job->stopped;) {
        uint64_t records = min_u64((piece->end - at + RECORD_SIZE - 1) / RECORD_SIZE, RECORDS_A_READ);
        uint64_t end = min_u64(at + records * RECORD_SIZE, piece->run->end);
        const uint8_t *bytes = job_read(job, at, end - at);
        for (; bytes && end - at >= RECORD_SIZE; at += RECORD_SIZE, bytes += RECORD_SIZE)
            emit_record(&tracker, at, bytes);
        if (bytes && at < end && !piece->run->ends_in_loss)
            item_set_bytes(emit_error(job, at, TD_CAUSE_DAMAGED, "the trace ends inside a BTS record", NULL),
                           bytes, end - at);
        at = end;
    }
}

const struct backend bts_backend = {
    .aux_type = 2,
    .name = "bts",
    .title = "Intel BTS",
    .pmu = "intel_bts",
    .arch = "x86_64",
    .levels = TD_LEVEL_RAW | TD_LEVEL_PACKET | TD_LEVEL_BRANCH,
    .buffer_kind = BUFFER_KIND("Intel BTS data: size {size} bytes"),
    .kinds = (const struct kind_list[]){{kinds, COUNT_OF(kinds)}, {NULL, 0}},
    .aux_driver = aux_driver,
    .open = open_header,
    .find_cut = find_cut,
    .decode = decode,
};
