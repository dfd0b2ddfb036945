/* What opening takes from single records. */
#include "core/perf/events.h"
#include "core/perf/features.h"
#include "core/perf/scan.h"

enum { MAX_HARDWARE_IDS = 64 * 1024 };

static void take_event(struct recording *recording, const struct record *record)
{
    struct cursor body = record->body, peek = body;
    cursor_u32(&peek);
    uint32_t size = cursor_u32(&peek);
    struct cursor attr = cursor_slice(&body, size ? size : MIN_ATTR_SIZE, 1);
    if (attr.left < MIN_ATTR_SIZE)
        recording_note(recording, TD_CAUSE_DAMAGED, record->file_offset, NULL,
                       "an ATTR record gives an impossible size");
    else
        events_add(recording, attr, body);
}

static void take_event_name(struct recording *recording, struct cursor body)
{
    const uint64_t update_of_name = 2;
    if (cursor_u64(&body) != update_of_name)
        return;
    struct event *event = event_with_id(recording, cursor_u64(&body));
    struct string name = cursor_padded_string(&body, body.left);
    if (event && !event->name)
        event->name = arena_copy(&recording->arena, name.data, name.size);
}

static void take_trace_header(struct recording *recording, struct cursor body)
{
    if (recording->has_aux_info)
        return;
    recording->aux_type = cursor_u32(&body);
    cursor_u32(&body);
    recording->aux_info = body;
    recording->aux_info.next = (const uint8_t *)arena_copy(&recording->arena, body.next, body.left);
    recording->has_aux_info = recording_allocated(recording, recording->aux_info.next);
}

static void take_clock(struct clock *clock, struct cursor body)
{
    clock->shift = cursor_u64(&body);
    clock->mult = cursor_u64(&body);
    clock->zero = cursor_u64(&body);
    bool long_form = body.left >= 24;
    clock->cycles = cursor_u64(&body);
    clock->mask = cursor_u64(&body);
    bool usable = cursor_u8(&body);
    clock->is_short = cursor_u8(&body);
    clock->known = clock->mult && (usable || !long_form);
}

static void take_aux_record(struct scan *scan, const struct record *record)
{
    struct cursor body = record->body;
    struct aux_record aux = {.time = record->context.known & TD_KNOWN_TIME ? record->context.time : NO_TIME,
                             .file_offset = record->file_offset};
    aux.bound = aux.time != NO_TIME || records_have_times(scan->recording) ? aux.time : record->file_offset;
    uint64_t offset = cursor_u64(&body);
    aux.size = cursor_u64(&body);
    aux.flags = (uint32_t)cursor_u64(&body);
    aux.end = aux_offset_is_end(scan->recording, aux.flags) ? offset : add_saturating(offset, aux.size);
    if (!body.overrun)
        collect_aux_record(&scan->collector, &record->context, aux);
}

static void take_hardware_id(struct scan *scan, const struct record *record)
{
    struct cursor body = record->body;
    struct hardware_id id = {record->context.known & TD_KNOWN_CPU ? record->context.cpu : -1,
                             cursor_u64(&body)};
    struct table_key key = {(uint32_t)id.cpu, id.value};
    if (body.overrun || table_find(&scan->hardware_ids, sizeof key, key))
        return;
    if (scan->hardware_ids.count == MAX_HARDWARE_IDS)
        recording_fail(scan->recording, TD_BAD_INPUT, "more than the limit of %d different HW_ID records",
                       MAX_HARDWARE_IDS);
    else
        recording_allocated(scan->recording, table_add(&scan->hardware_ids, sizeof key, key) &&
                                                 ARRAY_PUSH(scan->recording->perf.hardware_ids, id));
}

static void take_ring_count(struct scan *scan, struct cursor body)
{
    for (struct cursor entries = cursor_slice(&body, cursor_u64(&body), 32); entries.left;
         cursor_take(&entries, 16)) {
        cursor_u64(&entries);
        scan->ring_count = max_u64(scan->ring_count, cursor_u64(&entries) + 1);
    }
}

static void take_event_ids(struct recording *recording, struct cursor body)
{
    for (struct cursor pairs = cursor_slice(&body, cursor_u64(&body), 16); pairs.left;) {
        uint64_t index = cursor_u64(&pairs);
        events_add_id(recording, index, cursor_u64(&pairs));
    }
}

void scan_take_facts(struct scan *scan, struct record *record)
{
    struct recording *recording = scan->recording;
    struct cursor body = record->body;
    switch (record->type) {
    case RECORD_AUX:
        record_identify(recording, record);
        take_aux_record(scan, record);
        break;
    case RECORD_AUX_OUTPUT_HW_ID:
        record_identify(recording, record);
        take_hardware_id(scan, record);
        break;
    case RECORD_LOST:
        cursor_u64(&body); /* the event's ID */
        recording->perf.lost_records = add_saturating(recording->perf.lost_records, cursor_u64(&body));
        break;
    case RECORD_FINISHED_INIT:
    case RECORD_FINISHED_ROUND:
        scan->round_end = record->file_offset;
        break;
    case RECORD_ATTR:
        take_event(recording, record);
        break;
    case RECORD_EVENT_UPDATE:
        take_event_name(recording, body);
        break;
    case RECORD_AUXTRACE_INFO:
        take_trace_header(recording, body);
        break;
    case RECORD_TIME_CONV:
        take_clock(&recording->clock, body);
        break;
    case RECORD_ID_INDEX:
        take_ring_count(scan, body);
        break;
    case RECORD_EVENT_ID:
        take_event_ids(recording, body);
        break;
    case RECORD_FEATURE: {
        uint64_t number = cursor_u64(&body);
        /* A pipe's features end with an empty one, whose number is one past the writer's last. */
        if (body.left || number < FEATURE_COMPRESSED)
            features_add(recording, number, body, record->file_offset + 16);
        break;
    }
    default:
        break;
    }
}
