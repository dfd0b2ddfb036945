#include "core/perf/events.h"

struct event_id {
    struct table_key key;
    size_t index;
};

uint64_t native_bit_fields(uint64_t word, bool swapped, const uint8_t *widths)
{
    if (!swapped)
        return word;
    uint64_t native = 0;
    for (unsigned bit = 0, width; bit < 64; bit += width) {
        width = *widths ? *widths++ : 1;
        native |= bit_field(word, 64 - bit - width, width) << bit;
    }
    return native;
}

/* An older, shorter attribute reads as zeros from its end on. */
static struct event parse_attr(struct cursor *attr)
{
    static const uint8_t flag_widths[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 0};
    struct event event = {.size = (uint32_t)attr->left};
    event.type = cursor_u32(attr);
    cursor_u32(attr); /* size */
    event.config[0] = cursor_u64(attr);
    event.period = cursor_u64(attr);
    event.sample_type = cursor_u64(attr);
    event.read_format = cursor_u64(attr);
    event.flags = native_bit_fields(cursor_u64(attr), attr->swapped, flag_widths);
    cursor_take(attr, 8); /* wakeup, bp_type */
    event.config[1] = cursor_u64(attr);
    event.config[2] = cursor_u64(attr);
    event.branch_sample_type = cursor_u64(attr);
    event.regs_user = cursor_u64(attr);
    cursor_take(attr, 8); /* sample_stack_user, clockid */
    event.regs_intr = cursor_u64(attr);
    cursor_take(attr, 8); /* aux_watermark, sample_max_stack */
    event.aux_sample_size = cursor_u32(attr);
    cursor_take(attr, 12); /* aux_action, sig_data */
    event.config[3] = cursor_u64(attr);
    event.config[4] = cursor_u64(attr);
    return event;
}

void events_add(struct recording *recording, struct cursor attr, struct cursor ids)
{
    if (recording->perf.events.count == MAX_EVENTS) {
        recording_fail(recording, TD_BAD_INPUT, "more than the limit of %d event attributes", MAX_EVENTS);
        return;
    }
    struct event event = parse_attr(&attr);
    if (attr.left) {
        event.unknown_tail = (struct string){arena_copy(&recording->arena, attr.next, attr.left), attr.left};
        recording_allocated(recording, event.unknown_tail.data);
    }
    if (!recording_allocated(recording, ARRAY_PUSH(recording->perf.events, event)))
        return;
    const struct event *first = recording->perf.events.items;
    recording->perf.layouts_differ |=
        event.sample_type != first->sample_type || event.read_format != first->read_format;
    const uint32_t tracepoint_pmu = 2;
    recording->perf.has_tracepoints |= event.type == tracepoint_pmu;
    recording->perf.samples_hold_trace |= event.sample_type & BIT(SAMPLE_AUX);
    while (ids.left >= 8)
        events_add_id(recording, recording->perf.events.count - 1, cursor_u64(&ids));
}

void events_add_id(struct recording *recording, uint64_t event_index, uint64_t id)
{
    if (event_index >= recording->perf.events.count || event_with_id(recording, id))
        return;
    if (recording->perf.event_of_id.count == MAX_EVENT_IDS) {
        recording_fail(recording, TD_BAD_INPUT, "more than the limit of %d event IDs", MAX_EVENT_IDS);
        return;
    }
    struct event_id *entry =
        table_add(&recording->perf.event_of_id, sizeof *entry, (struct table_key){id, 0});
    if (!recording_allocated(recording, entry))
        return;
    entry->index = event_index;
    recording->perf.events.items[event_index].id_count++;
}

struct event *event_with_id(const struct recording *recording, uint64_t id)
{
    const struct event_id *entry =
        table_find(&recording->perf.event_of_id, sizeof *entry, (struct table_key){id, 0});
    return entry ? &recording->perf.events.items[entry->index] : NULL;
}
