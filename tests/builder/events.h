/* Event attributes, and the trailer that ties a record to its event, thread, CPU and time. */
#ifndef FIXTURE_EVENTS_H
#define FIXTURE_EVENTS_H

#include "builder.h"

struct fx_event {
    const char *name;
    uint64_t type, config, config1, config2, config3;
    uint64_t size, period, flags, id;
    uint64_t sample_type, read_format, branch_sample_type, regs_user, regs_intr, aux_sample_size;
    uint8_t unknown_byte; /* Fills whatever lies past the last known field. */
};

struct fx_events {
    struct fx_event *list;
    size_t count;
};

struct fx_identity {
    uint64_t pid, tid, cpu, time;
    size_t event;
};

void fx_events_open(struct fx_builder *builder);
void fx_events_close(struct fx_builder *builder);

/* Adds an event from the current statement, which overrides these defaults. */
const struct fx_event *fx_event_add(struct fx_builder *builder, const char *name, uint64_t type,
                                    uint64_t config);
void fx_events_ensure_one(struct fx_builder *builder);
const struct fx_event *fx_event_of(struct fx_builder *builder, const struct fx_identity *identity);

void fx_put_attr_records(struct fx_builder *builder, struct fx_sink *out);
/* Writes the ids and then the attributes, and returns the offset of the latter. */
uint64_t fx_put_attr_section(struct fx_builder *builder, struct fx_sink *out);

/* The current statement's pid=, tid=, cpu=, time= and event=. */
struct fx_identity fx_read_identity(struct fx_builder *builder);
void fx_put_sample_id(struct fx_builder *builder, struct fx_sink *body, const struct fx_identity *identity);

#endif
