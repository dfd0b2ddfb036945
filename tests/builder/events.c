#include "events.h"

#include "arguments.h"
#include "constants.h"
#include "container.h"
#include "expression.h"
#include "feature_sections.h"

#include <stdlib.h>

enum {
    FLAG_DISABLED = 1 << 0,
    FLAG_EXCLUDE_KERNEL = 1 << 5,
    FLAG_MMAP = 1 << 8,
    FLAG_COMM = 1 << 9,
    FLAG_TASK = 1 << 13,
    FLAG_SAMPLE_ID_ALL = 1 << 18,
    FLAG_MMAP2 = 1 << 23,
    FLAG_COMM_EXEC = 1 << 24,
    FLAG_CONTEXT_SWITCH = 1 << 26,
};

enum { TYPE_SOFTWARE = 1, SMALLEST_ATTR = 64, DEFAULT_ATTR = 128, FIRST_ID = 1000 };

void fx_events_open(struct fx_builder *builder)
{
    builder->events = fx_resize(NULL, 0, 1, sizeof *builder->events);
}

void fx_events_close(struct fx_builder *builder)
{
    free(builder->events->list);
    free(builder->events);
}

/* Big-endian compilers fill a bit-field from the top of each byte. */
static void put_flags(struct fx_sink *attr, uint64_t flags)
{
    uint64_t arranged = 0;
    for (unsigned bit = 0; bit < 64; bit++)
        arranged |= (flags >> bit & 1) << (attr->big_endian ? 63 - bit : bit);
    fx_put64(attr, arranged);
}

static void put_attr(struct fx_sink *out, const struct fx_event *event)
{
    struct fx_sink attr = {.big_endian = out->big_endian};
    fx_put32(&attr, event->type);
    fx_put32(&attr, event->size);
    fx_put64(&attr, event->config);
    fx_put64(&attr, event->period);
    fx_put64(&attr, event->sample_type);
    fx_put64(&attr, event->read_format);
    put_flags(&attr, event->flags);
    fx_put64(&attr, 0); /* wakeup_events, bp_type */
    fx_put64(&attr, event->config1);
    fx_put64(&attr, event->config2);
    fx_put64(&attr, event->branch_sample_type);
    fx_put64(&attr, event->regs_user);
    fx_put64(&attr, 0); /* sample_stack_user, clockid */
    fx_put64(&attr, event->regs_intr);
    fx_put64(&attr, 0); /* aux_watermark, sample_max_stack */
    fx_put32(&attr, event->aux_sample_size);
    fx_put_fill(&attr, 0, 12); /* aux_action, sig_data */
    fx_put64(&attr, event->config3);
    fx_put_fill(&attr, event->unknown_byte, event->size);
    fx_put(out, attr.data, event->size);
    fx_sink_free(&attr);
}

static void describe_events(struct fx_builder *builder)
{
    const struct fx_events *events = builder->events;
    struct fx_sink body = fx_new_sink(builder);
    fx_put32(&body, events->count);
    fx_put32(&body, events->list[0].size);
    for (size_t i = 0; i < events->count; i++) {
        put_attr(&body, &events->list[i]);
        fx_put32(&body, 1); /* The number of ids. */
        fx_put_feature_string(&body, events->list[i].name);
        fx_put64(&body, events->list[i].id);
    }
    fx_feature_set(builder, FX_FEATURE_EVENT_DESC, &body);
}

static struct fx_event default_event(const struct fx_builder *builder)
{
    const struct fx_events *events = builder->events;
    uint64_t id_bit = builder->container->is_simpleperf ? FX_ID | FX_PERIOD : FX_IDENTIFIER;
    return (struct fx_event){
        .name = "cpu-clock",
        .type = TYPE_SOFTWARE,
        .size = events->count ? events->list[0].size : DEFAULT_ATTR,
        .period = 1,
        .flags = FLAG_DISABLED | FLAG_MMAP | FLAG_COMM | FLAG_TASK | FLAG_SAMPLE_ID_ALL | FLAG_MMAP2 |
                 FLAG_COMM_EXEC,
        .id = FIRST_ID + events->count,
        .sample_type = FX_IP | FX_TID | FX_TIME | FX_CPU | id_bit,
    };
}

static const struct fx_event *append(struct fx_builder *builder, const struct fx_event *event)
{
    struct fx_events *events = builder->events;
    events->list = fx_grow_by_one(events->list, events->count, sizeof *event);
    events->list[events->count] = *event;
    return &events->list[events->count++];
}

void fx_events_ensure_one(struct fx_builder *builder)
{
    struct fx_event event = default_event(builder);
    if (builder->events->count == 0)
        append(builder, &event);
    if (!builder->container->is_simpleperf && !fx_feature_is_set(builder, FX_FEATURE_EVENT_DESC))
        describe_events(builder);
}

static uint64_t read_flags(struct fx_builder *builder, uint64_t flags)
{
    flags = fx_number(builder, "flags", flags);
    if (fx_flag(builder, "exclude_kernel", false))
        flags |= FLAG_EXCLUDE_KERNEL;
    if (fx_flag(builder, "context_switch", false))
        flags |= FLAG_CONTEXT_SWITCH;
    return fx_flag(builder, "sample_id_all", true) ? flags : flags & ~(uint64_t)FLAG_SAMPLE_ID_ALL;
}

const struct fx_event *fx_event_add(struct fx_builder *builder, const char *name, uint64_t type,
                                    uint64_t config)
{
    struct fx_event event = default_event(builder);
    event.name = fx_text(builder, "name", name);
    event.type = fx_number(builder, "type", type);
    event.config = fx_number(builder, "config", config);
    event.config1 = fx_number(builder, "config1", 0);
    event.config2 = fx_number(builder, "config2", 0);
    event.config3 = fx_number(builder, "config3", 0);
    event.size = fx_number(builder, "attr_size", event.size);
    event.period = fx_number(builder, "period", event.period);
    event.flags = read_flags(builder, event.flags);
    event.id = fx_number(builder, "id", event.id);
    event.sample_type = fx_number(builder, "sample_type", event.sample_type);
    event.read_format = fx_number(builder, "read_format", 0);
    event.branch_sample_type = fx_number(builder, "branch_sample_type", 0);
    event.regs_user = fx_number(builder, "regs_user", 0);
    event.regs_intr = fx_number(builder, "regs_intr", 0);
    event.aux_sample_size = fx_number(builder, "aux_sample_size", 0);
    event.unknown_byte = (uint8_t)fx_number(builder, "unknown_byte", 0);
    if (builder->container->started)
        fx_fail(builder, "events must come before the first record");
    if (event.size < SMALLEST_ATTR ||
        (builder->events->count > 0 && event.size != builder->events->list[0].size))
        fx_fail(builder, "attr_size must be 64 or more, and the same for all events");
    return append(builder, &event);
}

const struct fx_event *fx_event_of(struct fx_builder *builder, const struct fx_identity *identity)
{
    if (builder->events->count == 0)
        fx_events_ensure_one(builder);
    if (identity->event < builder->events->count)
        return &builder->events->list[identity->event];
    fx_fail(builder, "there is no event %zu", identity->event);
    return &builder->events->list[0];
}

void fx_put_attr_records(struct fx_builder *builder, struct fx_sink *out)
{
    for (size_t i = 0; i < builder->events->count; i++) {
        struct fx_sink body = fx_new_sink(builder);
        put_attr(&body, &builder->events->list[i]);
        fx_put64(&body, builder->events->list[i].id);
        fx_put_record(builder, out, FX_RECORD_ATTR, 0, &body);
    }
}

uint64_t fx_put_attr_section(struct fx_builder *builder, struct fx_sink *out)
{
    const struct fx_events *events = builder->events;
    uint64_t ids_offset = out->total;
    for (size_t i = 0; i < events->count; i++)
        fx_put64(out, events->list[i].id);
    uint64_t attrs_offset = out->total;
    for (size_t i = 0; i < events->count; i++) {
        put_attr(out, &events->list[i]);
        fx_put64(out, ids_offset + i * sizeof(uint64_t));
        fx_put64(out, sizeof(uint64_t));
    }
    return attrs_offset;
}

struct fx_identity fx_read_identity(struct fx_builder *builder)
{
    struct fx_identity identity;
    identity.pid = fx_number(builder, "pid", builder->variables[FX_VARIABLE_PID].value);
    identity.tid = fx_number(builder, "tid", identity.pid);
    identity.cpu = fx_number(builder, "cpu", builder->variables[FX_VARIABLE_CPU].value);
    identity.time = fx_number(builder, "time", builder->variables[FX_VARIABLE_TIME].value);
    identity.event = fx_number(builder, "event", 0);
    return identity;
}

void fx_put_sample_id(struct fx_builder *builder, struct fx_sink *body, const struct fx_identity *identity)
{
    const struct fx_event *event = fx_event_of(builder, identity);
    if (!(event->flags & FLAG_SAMPLE_ID_ALL))
        return;
    if (event->sample_type & FX_TID) {
        fx_put32(body, identity->pid);
        fx_put32(body, identity->tid);
    }
    if (event->sample_type & FX_TIME)
        fx_put64(body, identity->time);
    if (event->sample_type & FX_ID)
        fx_put64(body, event->id);
    if (event->sample_type & FX_STREAM_ID)
        fx_put64(body, event->id);
    if (event->sample_type & FX_CPU) {
        fx_put32(body, identity->cpu);
        fx_put32(body, 0);
    }
    if (event->sample_type & FX_IDENTIFIER)
        fx_put64(body, event->id);
}

static void add_event(struct fx_builder *builder)
{
    fx_event_add(builder, "cpu-clock", TYPE_SOFTWARE, 0);
}

static void write_sample_id(struct fx_builder *builder)
{
    struct fx_identity identity = fx_read_identity(builder);
    fx_put_sample_id(builder, fx_out(builder), &identity);
}

const struct fx_command fx_event_commands[] = {
    {"attr", add_event, NULL},
    {"sample_id", write_sample_id, NULL},
    {NULL, NULL, NULL},
};
