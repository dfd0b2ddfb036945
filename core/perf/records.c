#include "core/perf/records.h"

#include "core/perf/events.h"

enum { READ_AHEAD = 128 * 1024 };

static bool records_part(uint64_t sample_type, enum sample_part part)
{
    return sample_type & BIT(part);
}

static size_t size_of_parts(uint64_t sample_type, uint64_t parts)
{
    size_t size = 0;
    for (uint64_t left = sample_type & parts; left; left &= left - 1)
        size += 8;
    return size;
}

#define BEFORE_ID (BIT(SAMPLE_IP) | BIT(SAMPLE_TID) | BIT(SAMPLE_TIME) | BIT(SAMPLE_ADDR))
#define FROM_ID (BIT(SAMPLE_ID) | BIT(SAMPLE_STREAM_ID) | BIT(SAMPLE_CPU))
#define TAIL_PARTS (BIT(SAMPLE_TID) | BIT(SAMPLE_TIME) | FROM_ID | BIT(SAMPLE_IDENTIFIER))

/* Events in one file agree on where the ID is, so the first one's layout finds it. */
static const struct event *find_event(const struct recording *recording, const struct record *record)
{
    const struct event *first = recording->perf.events.items;
    bool leads = records_part(first->sample_type, SAMPLE_IDENTIFIER);
    if (recording->perf.events.count == 1 || !(leads || records_part(first->sample_type, SAMPLE_ID)))
        return first;
    struct cursor body = record->body;
    if (record->type == RECORD_SAMPLE)
        cursor_take(&body, leads ? 0 : size_of_parts(first->sample_type, BEFORE_ID));
    else
        cursor_take(&body, body.left - (leads ? 8 : size_of_parts(first->sample_type, FROM_ID)));
    uint64_t id = cursor_u64(&body);
    const struct event *event = event_with_id(recording, id);
    /* The records that perf makes up itself have the ID 0. */
    return event ? event : id == 0 || !recording->perf.layouts_differ ? first : NULL;
}

static void read_context(struct cursor parts, uint64_t sample_type, struct td_context *context)
{
    if (records_part(sample_type, SAMPLE_TID)) {
        context->pid = cursor_i32(&parts);
        context->tid = cursor_i32(&parts);
        context->known |= TD_KNOWN_PID | TD_KNOWN_TID;
    }
    if (records_part(sample_type, SAMPLE_TIME)) {
        context->time = cursor_u64(&parts);
        context->known |= context->time == NO_TIME ? 0 : TD_KNOWN_TIME;
    }
    if (records_part(sample_type, SAMPLE_CPU)) {
        cursor_take(&parts,
                    size_of_parts(sample_type, BIT(SAMPLE_ADDR) | BIT(SAMPLE_ID) | BIT(SAMPLE_STREAM_ID)));
        context->cpu = cursor_i32(&parts);
        context->known |= context->cpu < 0 ? 0 : TD_KNOWN_CPU;
    }
    if (parts.overrun)
        *context = (struct td_context){0};
}

/* The records that hiperf makes up for what is already running stop at the end of their name, whatever the
 * event says. */
static bool lacks_tail(const struct recording *recording, const struct record *record)
{
    static const uint8_t name_offsets[] = {[RECORD_MMAP] = 32, [RECORD_COMM] = 8, [RECORD_MMAP2] = 64};
    if (LIKELY(!recording->perf.from_hiperf) || record->type >= COUNT_OF(name_offsets) ||
        !name_offsets[record->type])
        return false;
    struct cursor rest = record->body;
    cursor_take(&rest, name_offsets[record->type]);
    cursor_string(&rest);
    return rest.left == 0;
}

void record_identify(const struct recording *recording, struct record *record)
{
    record->event = NULL;
    record->context = (struct td_context){0};
    bool is_sample = record->type == RECORD_SAMPLE;
    if (record->type >= RECORD_KERNEL_END || !recording->perf.events.count ||
        !(is_sample || recording->perf.events.items->flags & EVENT_SAMPLE_ID_ALL) ||
        lacks_tail(recording, record))
        return;
    record->event = find_event(recording, record);
    if (!record->event)
        return;
    uint64_t sample_type = record->event->sample_type;
    struct cursor parts = record->body;
    if (is_sample) {
        cursor_take(&parts, size_of_parts(sample_type, BIT(SAMPLE_IDENTIFIER) | BIT(SAMPLE_IP)));
    } else {
        sample_type &= TAIL_PARTS;
        if (!cursor_take(&parts, parts.left - size_of_parts(sample_type, TAIL_PARTS)))
            return;
        record->body.left -= parts.left;
    }
    read_context(parts, sample_type, &record->context);
}

static bool walk(const struct recording *recording, struct input_window *window,
                 const struct section *section, uint64_t begin, uint64_t end, bool with_samples,
                 record_visitor *visit, void *context)
{
    const struct input *input = &recording->inputs.items[section->input];
    size_t read_ahead = min_u64(READ_AHEAD, section->end - begin);
    for (uint64_t at = begin; at < end;) {
        struct record record;
        const uint8_t *bytes = input_view(window, input, at, RECORD_HEADER_SIZE, read_ahead);
        if (!bytes)
            return false;
        record_read_header(&record, bytes, recording->perf.swapped);
        bytes = input_view(window, input, at, record.size, read_ahead);
        if (!bytes || record.size < RECORD_HEADER_SIZE)
            return false;
        record_set_bytes(&record, bytes, recording->perf.swapped);
        record.file_offset = section->origin == TD_NO_OFFSET ? at : section->origin;
        uint64_t payload = record_payload_size(&record);
        read_ahead = payload > 4096 ? 4096 : read_ahead;
        at = add_saturating(at + record.size, payload);
        if (!with_samples && record.type == RECORD_SAMPLE)
            continue;
        record_identify(recording, &record);
        if (!visit(context, &record))
            return false;
    }
    return true;
}

bool records_walk(const struct recording *recording, struct input_window *window,
                  const struct section *section, uint64_t begin, uint64_t end, record_visitor *visit,
                  void *context)
{
    return walk(recording, window, section, begin, end, true, visit, context);
}

bool records_each(const struct recording *recording, bool with_samples, record_visitor *visit, void *context)
{
    struct input_window window = {0};
    bool going = true;
    ARRAY_EACH (section, recording->perf.sections)
        if (going && (with_samples || section->has_sideband))
            going =
                walk(recording, &window, section, section->begin, section->end, with_samples, visit, context);
    input_window_free(&window);
    return going;
}

bool records_have_times(const struct recording *recording)
{
    /* perf gives all its events a time or none, but for a tracking event that it adds last. */
    const struct event *first = recording->perf.events.items, *last = ARRAY_LAST(recording->perf.events);
    return !last || (first->sample_type | last->sample_type) & BIT(SAMPLE_TIME);
}
