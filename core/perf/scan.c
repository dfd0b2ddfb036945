#include "core/perf/scan.h"

#include "core/perf/record_validation.h"
#include "core/perf/sample.h"

#include <inttypes.h>

enum { SECTION_WEIGHT = 64 * 1024, MIN_READ_AHEAD = 1024, MAX_READ_AHEAD = 256 * 1024 };

#define CUT_IN_BUFFER "the file is cut short in a trace buffer"

/* One range of records: part of a file, or what was unpacked from the record at `origin`. */
struct pass {
    struct scan *scan;
    struct record_range range;
    enum range_end ending;
    uint64_t origin;
    bool cut_reported;
};

static uint64_t scan_range(struct pass *pass, uint64_t at);

static uint16_t input_index(const struct recording *recording, const struct input *input)
{
    return (uint16_t)(input - recording->inputs.items);
}

static uint64_t file_offset_of(const struct pass *pass, uint64_t at)
{
    return pass->origin == TD_NO_OFFSET ? at : pass->origin;
}

static void note(struct pass *pass, uint64_t at, const char *advice, const char *message)
{
    const char *name = pass->range.input->name;
    recording_note(pass->scan->recording, TD_CAUSE_DAMAGED, file_offset_of(pass, at), advice, "%s%s%s",
                   name ? name : "", name ? ": " : "", message);
}

static void note_cut(struct pass *pass, const char *message)
{
    pass->cut_reported = true;
    pass->scan->recording->perf.unfinished = true;
    note(pass, pass->range.end, CUT_ADVICE, message);
}

static const uint8_t *view(struct pass *pass, uint64_t at, size_t size)
{
    struct record_range *range = &pass->range;
    const uint8_t *bytes = input_view(&range->window, range->input, at, size, range->read_ahead);
    if (UNLIKELY(!bytes))
        recording_fail(pass->scan->recording, TD_IO_FAILED, READ_FAILED);
    return bytes;
}

static void add_to_section(struct pass *pass, const struct record *record, uint64_t begin, uint64_t end)
{
    struct recording *recording = pass->scan->recording;
    struct section *last = ARRAY_LAST(recording->perf.sections);
    uint16_t input = input_index(recording, pass->range.input);
    /* A note is shown after its section, so it ends that. */
    const struct note *note = ARRAY_LAST(recording->notes);
    if (UNLIKELY(!last || last->end != begin || last->input != input || last->origin != pass->origin ||
                 last->weight >= SECTION_WEIGHT ||
                 (note && note->sections_before == recording->perf.sections.count))) {
        if (!recording_allocated(recording,
                                 ARRAY_PUSH(recording->perf.sections,
                                            (struct section){begin, end, pass->origin, 0, input, false})))
            return;
        last = ARRAY_LAST(recording->perf.sections);
    }
    last->end = end;
    last->has_sideband |= record->type != RECORD_SAMPLE && record->type != RECORD_AUXTRACE &&
                          record->type != RECORD_FINISHED_ROUND && record->type != RECORD_COMPRESSED;
    last->weight += record->size;
    recording->perf.record_count++;
}

/* Scans what a temporary input has gained, and returns where its first unfinished record starts. */
static uint64_t scan_unpacked(struct scan *scan, const struct input *input, uint64_t at, uint64_t origin,
                              enum range_end ending)
{
    if (!input)
        return at;
    struct pass pass = {scan,
                        {input,
                         {0},
                         MAX_READ_AHEAD,
                         input->size,
                         ending != END_KNOWN,
                         .swapped = scan->recording->perf.swapped},
                        ending,
                        origin,
                        false};
    at = scan_range(&pass, at);
    input_window_free(&pass.range.window);
    return at;
}

static void take_compressed(struct pass *pass, const struct record *record)
{
    struct scan *scan = pass->scan;
    struct cursor body = record->body;
    uint64_t size = record->type == RECORD_COMPRESSED2 ? cursor_u64(&body) : body.left;
    scan->recording->perf.compressed = true;
    bool sound =
        unpack(&scan->records, scan->recording, body.next, min_u64(size, body.left), record->file_offset);
    const struct input *output = scan->records.output;
    scan->unpacked_scanned =
        scan_unpacked(scan, output, scan->unpacked_scanned, record->file_offset, END_PENDING);
    if (!sound && output)
        scan->unpacked_scanned = output->size;
}

/* simpleperf compresses each buffer as a frame of its own, and says so nowhere. */
static bool may_hold_compressed_trace(const struct recording *recording)
{
    return (recording->perf.compressed || recording->perf.from_simpleperf) &&
           !recording->perf.features[FEATURE_COMPRESSED].next;
}

static bool is_compressed_trace(struct pass *pass, const struct buffer *buffer)
{
    if (!may_hold_compressed_trace(pass->scan->recording) || buffer->size < 4)
        return false;
    const uint8_t *magic = view(pass, buffer->position, 4);
    return magic && memcmp(magic, "\x28\xb5\x2f\xfd", 4) == 0;
}

static void unpack_trace(struct pass *pass, struct buffer *buffer)
{
    struct recording *recording = pass->scan->recording;
    struct unpacker *unpacker = &pass->scan->trace;
    uint64_t start = unpacker->output ? unpacker->output->size : 0;
    bool sound = true;
    recording->perf.compressed = true;
    unpack_restart(unpacker);
    for (uint64_t done = 0; sound && done < buffer->size; done += MAX_READ_AHEAD) {
        size_t size = min_u64(MAX_READ_AHEAD, buffer->size - done);
        const uint8_t *packed = view(pass, buffer->position + done, size);
        sound = packed && unpack(unpacker, recording, packed, size, file_offset_of(pass, buffer->position));
    }
    if (unpacker->in_frame && !buffer->cut_short)
        note(pass, buffer->position, NULL, "a compressed trace buffer stops inside its zstd frame");
    buffer->cut_short |= !sound || unpacker->in_frame;
    buffer->position = start;
    buffer->size = unpacker->output ? unpacker->output->size - start : 0;
    buffer->input = unpacker->output ? input_index(recording, unpacker->output) : 0;
}

static void take_sampled_trace(struct pass *pass, struct record *record, uint64_t at)
{
    struct recording *recording = pass->scan->recording;
    struct sample sample;
    record_identify(recording, record);
    if (!record->event || !(record->event->sample_type & BIT(SAMPLE_AUX)))
        return;
    if (!sample_split(record, &sample)) {
        note(pass, at, NULL, "a sample is too short for the trace that it should hold");
        return;
    }
    const struct cursor *trace = &sample.parts[SAMPLE_AUX];
    struct buffer buffer = {.position = at + (uint64_t)(trace->next - record->bytes),
                            .size = trace->left,
                            .reference =
                                record->context.known & TD_KNOWN_TIME ? record->context.time : NO_TIME,
                            .input = input_index(recording, pass->range.input)};
    collect_buffer(&pass->scan->collector, &record->context, buffer, at + record->size, true);
}

static void take_split(struct pass *pass, const struct record *record)
{
    struct scan *scan = pass->scan;
    if (record->type == RECORD_SPLIT)
        append_to_temporary(scan->recording, &scan->joined, record->body.next, record->body.left);
    else
        scan->joined_scanned =
            scan_unpacked(scan, scan->joined, scan->joined_scanned, record->file_offset, END_KNOWN);
}

static bool is_compressed(const struct record *record)
{
    return record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2;
}

/* Sideband is kept in memory, so a small file must not unpack to any amount of it. Samples are kept only for
 * their trace, or for the context switches of a tracepoint. */
static void charge_unpacked_record(struct scan *scan, const struct record *record)
{
    enum { OVERHEAD = 64, FREE_MIB = 192, MAX_RATIO = 64 };
    struct recording *recording = scan->recording;
    if (record->type != RECORD_SAMPLE)
        scan->unpacked_sideband += OVERHEAD + record->size;
    else if (recording->perf.samples_hold_trace || recording->perf.has_tracepoints)
        scan->unpacked_sideband += OVERHEAD;
    if (scan->unpacked_sideband > MIB(FREE_MIB) + MAX_RATIO * scan->records.packed_size)
        recording_fail(
            recording, TD_BAD_INPUT,
            "the compressed records hold more sideband than the limit of %d MiB plus %d times their size",
            FREE_MIB, MAX_RATIO);
}

static void take_record(struct pass *pass, struct record *record, uint64_t at, uint64_t end)
{
    add_to_section(pass, record, at, end);
    if (pass->range.input == pass->scan->records.output)
        charge_unpacked_record(pass->scan, record);
    pass->scan->is_past_header |= record->type == RECORD_SAMPLE || record->type == RECORD_AUXTRACE ||
                                  record->type == RECORD_FINISHED_INIT ||
                                  record->type == RECORD_FINISHED_ROUND;
    bool is_split = record->type == RECORD_SPLIT || record->type == RECORD_SPLIT_END;
    if (LIKELY(record->type == RECORD_SAMPLE)) {
        if (pass->scan->recording->perf.samples_hold_trace)
            take_sampled_trace(pass, record, at);
    } else if ((is_compressed(record) && pass->origin != TD_NO_OFFSET) ||
               (is_split && pass->range.input == pass->scan->joined)) {
        note(pass, at, NULL, "a compressed or split record lies inside another");
    } else if (is_compressed(record)) {
        take_compressed(pass, record);
    } else if (is_split) {
        take_split(pass, record);
    } else {
        scan_take_facts(pass->scan, record);
    }
}

static bool load(struct pass *pass, struct record *record, uint64_t at)
{
    const uint8_t *bytes = view(pass, at, record->size);
    if (bytes)
        record_set_bytes(record, bytes, pass->range.swapped);
    record->file_offset = file_offset_of(pass, at);
    return bytes;
}

static uint64_t skip_damage(struct pass *pass, uint64_t at, const char *message)
{
    if (pass->range.is_undecided)
        return at;
    note(pass, at, "reading went on at the next valid record, if there is one", message);
    at = find_valid_record(&pass->range, at + 1);
    pass->scan->is_in_garbage = pass->range.is_undecided;
    return at;
}

static bool expects_more(const struct pass *pass)
{
    return pass->ending == END_PENDING || pass->ending == END_AWAITED;
}

/* The range stops inside the record at `at`. Returns where to go on. */
static uint64_t take_cut_record(struct pass *pass, struct record *record, uint64_t at)
{
    if (expects_more(pass))
        return at;
    uint64_t end = pass->range.end;
    if (pass->ending == END_KNOWN ||
        (pass->ending == END_OPEN && !is_compressed(record) && find_valid_record(&pass->range, at + 1) < end))
        return skip_damage(pass, at, "a record's size runs past the end of the records");
    record->size = (uint32_t)(end - at);
    if (is_compressed(record) && load(pass, record, at))
        take_compressed(pass, record);
    note_cut(pass, is_compressed(record) ? "the file is cut short in a compressed record"
                                         : "the file is cut short in a record");
    return end;
}

/* Live input does not wait for the whole of a large buffer, which may be larger than memory. If the AUX
 * records announce much less, its size may be damaged, so it waits to see what follows their end. */
static bool can_take_early(const struct pass *pass, struct buffer_extent extent)
{
    bool is_doubtful =
        extent.announced_end < extent.stated_end && extent.stated_end - extent.announced_end > KIB(64);
    return pass->ending == END_AWAITED && extent.stated_end < BIT(53) &&
           pass->range.end >= (is_doubtful ? extent.announced_end : extent.begin) + MIB(4) &&
           !may_hold_compressed_trace(pass->scan->recording);
}

/* The same as scan_record, for an AUXTRACE record that is loaded. */
static uint64_t scan_buffer(struct pass *pass, struct record *record, uint64_t at)
{
    struct scan *scan = pass->scan;
    struct record_range *range = &pass->range;
    struct cursor body = record->body;
    struct buffer buffer = {.position = at + record->size,
                            .input = input_index(scan->recording, range->input)};
    uint64_t stated_size = cursor_u64(&body);
    buffer.aux_offset = cursor_u64(&body);
    buffer.reference = cursor_u64(&body);
    struct td_context owner = {.stream = cursor_u32(&body)};
    owner.tid = cursor_i32(&body);
    owner.cpu = cursor_i32(&body);
    owner.known = (owner.cpu < 0 ? 0U : TD_KNOWN_CPU) | (owner.tid < 0 ? 0U : TD_KNOWN_TID);

    uint64_t announced = collect_announced_end(&scan->collector, &owner) - buffer.aux_offset;
    struct buffer_extent extent = {buffer.position, add_saturating(buffer.position, stated_size),
                                   buffer.position + (announced < BIT(40) ? (announced + 7) / 8 * 8 : 0)};
    uint64_t end =
        pass->origin == TD_NO_OFFSET ? find_buffer_end(range, extent, &scan->searched) : extent.stated_end;
    bool is_resized = end != extent.stated_end;
    buffer.cut_short = end > range->end && !can_take_early(pass, extent);
    if (range->is_undecided || (buffer.cut_short && (expects_more(pass) || pass->ending == END_KNOWN)))
        return take_cut_record(pass, record, at);
    end = buffer.cut_short ? range->end : end;
    buffer.size = end - buffer.position;

    /* Whoever walks the section later goes by the stated size, and must not find a record inside the trace.
     */
    uint64_t record_end = min_u64(end, extent.stated_end);
    take_record(pass, record, at, record_end);
    if (is_compressed_trace(pass, &buffer))
        unpack_trace(pass, &buffer);
    collect_buffer(&scan->collector, &owner, buffer, record_end, false);
    if (is_resized)
        note(pass, at, "it was read up to the record that follows it", "a trace buffer's size is damaged");
    else if (end < extent.stated_end)
        note_cut(pass, CUT_IN_BUFFER);
    return end;
}

/* The input has ended inside a buffer that can_take_early let through. */
static void cut_early_buffer(struct pass *pass)
{
    struct recording *recording = pass->scan->recording;
    uint64_t end = pass->range.end;
    struct section *section = &recording->perf.sections.items[recording->perf.sections.count - 1];
    section->begin = min_u64(section->begin, end);
    section->end = end;
    struct arrival *arrival = ARRAY_LAST(recording->arrivals);
    if (arrival && arrival->section == recording->perf.sections.count - 1)
        arrival->record_end = min_u64(arrival->record_end, end);
    ARRAY_EACH (stream, recording->streams)
        stream_cut_to_input(stream, recording->inputs.items);
    note_cut(pass, CUT_IN_BUFFER);
}

/* Returns where the next record starts, or `at` if that must wait for more bytes. */
static uint64_t scan_record(struct pass *pass, uint64_t at)
{
    struct record_range *range = &pass->range;
    struct record record;
    record.type = 0;
    if (UNLIKELY(range->end - at < RECORD_HEADER_SIZE))
        return take_cut_record(pass, &record, at);
    const uint8_t *header = view(pass, at, RECORD_HEADER_SIZE);
    if (!header)
        return at;
    record_read_header(&record, header, range->swapped);
    bool fits = record.size <= range->end - at;
    if (UNLIKELY(record.type != RECORD_SAMPLE || record.size < RECORD_HEADER_SIZE) &&
        !header_is_familiar(&record) && (fits || !range->open_ended || record.type >= BIT(20)) &&
        !header_is_newer(range, at))
        return skip_damage(pass, at,
                           record.size ? "garbage where a record should start" : "a record has size 0");
    if (UNLIKELY(!fits || range->is_undecided))
        return take_cut_record(pass, &record, at);
    if (!load(pass, &record, at))
        return at;

    uint64_t payload = record_payload_size(&record), end = add_saturating(at + record.size, payload);
    if (UNLIKELY(record.type == RECORD_AUXTRACE)) {
        end = scan_buffer(pass, &record, at);
    } else if (UNLIKELY(end > range->end)) {
        if (expects_more(pass) || pass->ending == END_KNOWN)
            return take_cut_record(pass, &record, at);
        take_record(pass, &record, at, end = range->end);
        note_cut(pass, "the file is cut short in its tracing data");
    } else {
        take_record(pass, &record, at, end);
    }
    /* Reading far ahead is a waste among large buffers. */
    range->read_ahead = payload > 2 * MIN_READ_AHEAD
                            ? MIN_READ_AHEAD
                            : min_u64(range->read_ahead + record.size, MAX_READ_AHEAD);
    return end;
}

static uint64_t scan_range(struct pass *pass, uint64_t at)
{
    while (at < pass->range.end && !pass->range.is_undecided && !pass->scan->recording->failure.status) {
        uint64_t next = scan_record(pass, at);
        if (next == at)
            break;
        at = next;
    }
    return at;
}

/* A zstd stream, or a split record, ends with its file. */
static void drop_leftovers(struct pass *pass, const struct input *temporary, uint64_t *scanned,
                           const char *message)
{
    if (!temporary || *scanned == temporary->size)
        return;
    *scanned = temporary->size;
    if (!pass->cut_reported)
        note_cut(pass, message);
}

uint64_t scan_records(struct scan *scan, const struct input *input, uint64_t begin, uint64_t end,
                      enum range_end ending)
{
    struct pass pass = {scan,
                        {input,
                         {0},
                         16 * 1024,
                         end,
                         ending != END_KNOWN,
                         scan->recording->perf.swapped,
                         .is_growing = ending == END_AWAITED},
                        ending,
                        TD_NO_OFFSET,
                        false};
    if (scan->is_in_garbage) {
        begin = find_valid_record(&pass.range, begin);
        scan->is_in_garbage = pass.range.is_undecided;
    }
    uint64_t reached = scan_range(&pass, begin);
    input_window_free(&pass.range.window);
    if (ending == END_AWAITED)
        return reached;
    scan->searched = 0;
    if (reached > end)
        cut_early_buffer(&pass);
    drop_leftovers(&pass, scan->records.output, &scan->unpacked_scanned,
                   "the compressed records are cut short inside a record");
    drop_leftovers(&pass, scan->joined, &scan->joined_scanned, "a split record is cut short");
    if (ending == END_CUT && !pass.cut_reported)
        note_cut(&pass, "the file is cut short between two records");
    unpack_restart(&scan->records);
    return reached;
}

void scan_begin(struct scan *scan, struct recording *recording)
{
    *scan = (struct scan){.recording = recording, .collector.recording = recording};
}

void scan_end(struct scan *scan)
{
    collect_finish(&scan->collector);
    unpack_free(&scan->records);
    unpack_free(&scan->trace);
    table_free(&scan->hardware_ids);
}
