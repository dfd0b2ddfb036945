/* Arm's Statistical Profiling Extension, decoded natively. */
#include "backends/spe/cut.h"
#include "backends/spe/recognise.h"
#include "backends/spe/record_items.h"
#include "core/job/packet_sums.h"

enum { WINDOW_SIZE = 128 * 1024 };

/* Without the packet level, a record's unknown packets must still be reported. */
static void emit_unknown_packets(struct spe_window *window, const struct spe_record *record)
{
    for (uint64_t at = record->begin; at < record->end;) {
        struct spe_packet packet = spe_read_packet(spe_bytes_at(window, at), at);
        if (packet.slot == SLOT_UNKNOWN && at + packet.size <= record->end)
            spe_emit_unknown_packet(window, at, packet.size);
        at += packet.size;
    }
}

/* A packet tells no time or thread itself. It takes its record's only to be sliced by them. */
static uint64_t list_packets(struct spe_window *window, uint64_t at, uint64_t limit)
{
    if (at < limit && !window->job->selection->slices_by_context)
        spe_attribute(window, NULL);
    return spe_emit_packets(window, at, limit);
}

/* Decodes the records that start below `limit`, and returns where the next may start. That is below
 * `limit` if the window is too short for it. */
static uint64_t decode_records(struct spe_window *window, struct record_habits *habits,
                               struct spe_record *record, uint64_t at, uint64_t limit)
{
    struct job *job = window->job;
    bool lists_packets = job->levels & TD_LEVEL_PACKET;
    /* Sums of packets wait for the window's end, or for damage, whose errors must stay in order. */
    bool lists_at_once = lists_packets && !window->sums_packets;
    uint64_t listed = at;
    uint32_t decoded = job->levels & (lists_at_once ? DECODED_LEVELS : PLACED_LEVELS);
    bool has_one_item_each =
        (decoded == TD_LEVEL_RECORD || decoded == TD_LEVEL_SAMPLE) && !job->selection->tests_records;
    while (at < limit) {
        if (has_one_item_each && at != habits->after_lost_terminator &&
            (at = spe_emit_usual(window, &habits->shapes, at, limit)) >= limit)
            break;
        const uint8_t *bytes = spe_bytes_at(window, at);
        if (UNLIKELY(*bytes == 0 || (*bytes >> 2 == 0x20 >> 2 && bytes[1] == 0))) {
            if (lists_at_once) {
                spe_attribute(window, NULL); /* it is in no record, and a piece may start with it */
                at = listed = spe_emit_packets(window, at, at + 1);
            } else {
                at +=
                    *bytes ? spe_read_packet(bytes, at).size : min_u64(spe_leading_zeros(bytes), limit - at);
            }
            continue;
        }
        spe_read_record(window, habits, at, record);
        if (UNLIKELY(record->fault == RECORD_OUT_OF_SIGHT))
            break;
        bool has_unknown = record->slots & BIT(SLOT_UNKNOWN);
        if (job->selection->slices_by_context)
            spe_attribute(window, record);
        if (lists_at_once || (lists_packets && (record->fault || has_unknown)))
            listed = list_packets(window, listed, record->end);
        if (!job->selection->slices_by_context)
            spe_attribute(window, record);
        if (UNLIKELY(has_unknown) && !lists_packets)
            emit_unknown_packets(window, record);
        if (job->levels & PLACED_LEVELS)
            spe_emit_record(window, record);
        at = max_u64(record->end, listed);
    }
    return lists_packets ? list_packets(window, listed, min_u64(at, window->end)) : at;
}

/* A snapshot starts at any byte, so it is taken up at the first place that is surely a record's end. */
static uint64_t first_sound_offset(struct job *job, const struct piece *piece)
{
    if (!piece->run->starts_anywhere || piece->start != piece->run->begin)
        return piece->start;
    job_flush(job);
    struct cut_search search = {job->recording, &job->trace,  piece->stream,   piece->run,
                                job->levels,    piece->start, piece->run->end, NULL};
    struct cut cut;
    uint64_t offset = spe_find_cut(&search, &cut) ? cut.start : piece->run->end;
    emit_unsynced(job, piece->start, offset - piece->start);
    return offset;
}

static void decode(struct job *job, const struct piece *piece)
{
    const struct spe_setup *setup = job->recording->backend_state;
    struct spe_window window = {job,
                                piece,
                                setup,
                                setup->models[job->context.stream],
                                .buffer = stream_buffer_at(piece->stream, piece->start),
                                .sums_packets = selection_sums_packets(job->selection)};
    const struct clock *clock = &job->recording->clock;
    tracker_init(&window.tracker, job,
                 &(struct trace_source){.stream = piece->stream,
                                        .context = piece->stream->info.context,
                                        .clock = clock->known ? clock : NULL,
                                        .has_exact_times = true});
    tracker_begin(&window.tracker, piece->start, NO_TICKS);
    struct record_habits habits = {0};
    struct spe_record record = {0};
    bool needs_records = job->selection->attributes_packets;
    uint64_t look_ahead = MAX_PACKET_SIZE; /* kept short, since it may reach into many other buffers */
    for (uint64_t at = first_sound_offset(job, piece); at < piece->end && !job->stopped;) {
        uint64_t limit = min_u64(at + WINDOW_SIZE, piece->end);
        window.begin = at;
        window.end = min_u64(limit + look_ahead, piece->run->end);
        window.bytes = job_read(job, at, window.end - at);
        if (window.bytes)
            at = needs_records ? decode_records(&window, &habits, &record, at, limit)
                               : spe_emit_packets(&window, at, limit);
        look_ahead *= at < limit ? 4 : 1;
    }
}

static const struct event_option event_options[] = {
    {"ts_enable", 0, 0, 1}, {"pa_enable", 0, 1, 1}, {"pct_enable", 0, 2, 1},
    {"jitter", 0, 16, 1},   {NULL, 0, 0, 0},
};

static const struct event_option event_filters[] = {
    {"branch_filter", 0, 32, 1},       {"load_filter", 0, 33, 1},
    {"store_filter", 0, 34, 1},        {"discard", 0, 35, 1},
    {"branch_filter_mask", 0, 36, 1},  {"load_filter_mask", 0, 37, 1},
    {"store_filter_mask", 0, 38, 1},   {"simd_filter", 0, 39, 1},
    {"simd_filter_mask", 0, 40, 1},    {"float_filter", 0, 41, 1},
    {"float_filter_mask", 0, 42, 1},   {"event_filter", 1, 0, 64},
    {"min_latency", 2, 0, 12},         {"inv_event_filter", 3, 0, 64},
    {"inv_data_src_filter", 4, 0, 64}, {NULL, 0, 0, 0},
};

/* PARTIAL means that the last record is incomplete. The driver pads with PAD packets, which decode. */
static const struct aux_driver *aux_driver(uint32_t aux_flags)
{
    static const struct aux_driver driver = {
        .losses = {{AUX_TRUNCATED, TD_GAP_TRUNCATION, LOST_AFTER},
                   {AUX_PARTIAL, TD_GAP_PARTIAL, LOST_AFTER},
                   {AUX_COLLISION, TD_GAP_COLLISION, LOST_AMONG}},
        .snapshot_offsets = OFFSETS_IN_RING_SIZED,
    };
    (void)aux_flags;
    return &driver;
}

const struct backend spe_backend = {
    .aux_type = 4,
    .name = "spe",
    .title = "Arm SPE",
    .pmu = "arm_spe",
    .arch = "aarch64",
    .levels =
        TD_LEVEL_RAW | TD_LEVEL_PACKET | TD_LEVEL_RECORD | TD_LEVEL_BRANCH | TD_LEVEL_RANGE | TD_LEVEL_SAMPLE,
    .buffer_kind = BUFFER_KIND("ARM SPE data: size 0x{size:x} bytes"),
    .kinds =
        (const struct kind_list[]){{spe_packet_kinds, SPE_PACKET_KINDS}, {&spe_record_kind, 1}, {NULL, 0}},
    .event_options = event_options,
    .event_filters = event_filters,
    .has_context_ids = true,
    .aux_driver = aux_driver,
    .open = spe_open,
    .recognises = spe_recognises,
    .find_cut = spe_find_cut,
    .decode = decode,
};
